# The machine's mounts, from `fileSystems` and from `systemd.mounts`, in one form.
{ config, lib, ... }:
let
  mount = option: where: what: type: options: {
    inherit
      option
      where
      what
      type
      options
      ;
    isBind = lib.elem "bind" options || lib.elem "rbind" options;
    isInMemory = type == "tmpfs" || type == "ramfs";
    # A server or a program provides its files, and no disk.
    isRemote = builtins.match "nfs.*|cifs|smb.*|ceph|glusterfs|9p|virtiofs|fuse([.].*)?" type != null;
  };
in
rec {
  fileSystems = lib.mapAttrsToList (
    name: it: mount [ "fileSystems" name ] it.mountPoint (toString it.device) it.fsType it.options
  ) (lib.filterAttrs (_: it: it.enable or true) config.fileSystems);

  all =
    fileSystems
    ++ map (
      it: mount [ "systemd" "mounts" ] it.where it.what it.type (lib.splitString "," it.options)
    ) config.systemd.mounts;
}
