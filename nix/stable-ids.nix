# The numbers of a node's users and groups in its images. NixOS numbers them on the machine at boot,
# but an image must know them when it is built. So one with no number of its own gets a hash of its
# name, which is the same in every pod and every image.
{ config, lib }:
let
  # NixOS gives out numbers below 30100, and systemd those from 60000. A user namespace, as a
  # rootless cluster has, ends at 65535.
  first = 30100;
  count = 60000 - first;
  ofName =
    name:
    first + lib.mod (lib.fromHexString (lib.substring 0 8 (builtins.hashString "sha256" name))) count;

  idsOf =
    field: entries:
    lib.listToAttrs (
      map (entry: lib.nameValuePair entry.name (lib.defaultTo (ofName entry.name) entry.${field})) (
        lib.filter (entry: entry.enable or true) (lib.attrValues entries)
      )
    );
in
{
  inherit ofName;
  users = idsOf "uid" config.users.users;
  groups = idsOf "gid" config.users.groups;
}
