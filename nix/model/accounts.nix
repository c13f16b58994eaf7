# The numbers of a node's users and groups in its images. NixOS numbers them on the machine at boot,
# but an image must know them when it is built. So one with no number of its own gets a hash of its
# name, which is the same in every pod and every image.
{
  config,
  lib,
  text,
  ...
}:
let
  # NixOS gives out numbers below 30100, and systemd those from 60000. A user namespace, as a
  # rootless cluster has, ends at 65535.
  first = 30100;
  count = 60000 - first;
  ofName =
    name:
    first + lib.mod (lib.fromHexString (lib.substring 0 8 (builtins.hashString "sha256" name))) count;

  idsOf = field: lib.mapAttrs (name: entry: lib.defaultTo (ofName name) entry.${field});
  uids = idsOf "uid" users;
  gids = idsOf "gid" groups;

  byName =
    entries:
    lib.listToAttrs (
      map (it: lib.nameValuePair it.name it) (lib.filter (it: it.enable or true) (lib.attrValues entries))
    );
  users = byName config.users.users;
  groups = byName config.users.groups;
  groupsOf = user: lib.attrNames (lib.filterAttrs (_: group: lib.elem user group.members) groups);

  numberIn =
    ids: name:
    if text.matches "[0-9]+" name then lib.toIntBase10 name else ids.${name} or (ofName name);
in
{
  # The declared users and groups, and their numbers, each by its name.
  inherit
    users
    groups
    uids
    gids
    ;
  # The number of an account that systemd makes up.
  inherit ofName;
  # The declared groups of which a user is a member.
  inherit groupsOf;

  # The homes that NixOS makes for people, in the form of the fact `writes`.
  homes = lib.mapAttrs' (
    name: user: lib.nameValuePair (text.plain user.home) "${user.homeMode} ${name} ${user.group}"
  ) (lib.filterAttrs (_: user: user.isNormalUser && user.createHome) users);

  # The numbers with which a unit of `./units.nix` does its work.
  identityOf =
    { worker, supplementaryGroups, ... }:
    {
      uid = numberIn uids worker.user;
      gid = numberIn gids (lib.defaultTo (users.${worker.user}.group or worker.user) worker.group);
      groups = map (numberIn gids) (groupsOf worker.user ++ supplementaryGroups);
    };
}
