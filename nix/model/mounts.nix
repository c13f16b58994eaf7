# The machine's mounts, from `fileSystems` and from `systemd.mounts`, in one form.
{
  config,
  lib,
  text,
  names,
  ...
}:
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
  # Whether a pod has the files at this path.
  lasts = text.isIn (
    [
      names.STATE
      builtins.storeDir
    ]
    ++ lib.catAttrs "path" (lib.attrValues config.fediversity.k8s.volumes)
  );

  # Such a bind keeps state on another disk of the machine. In a pod, a volume takes its place.
  isReplaced =
    it: it.isBind && !lasts it.what && !text.isIn [ "/dev" "/etc" "/proc" "/run" "/sys" ] it.what;

  # Where a native pod mounts the volume of this path: at the target of its bind, if it has one.
  targetOf = path: (lib.findFirst (it: it.isBind && it.what == path) { where = path; } all).where;

  fileSystems = lib.mapAttrsToList (
    name: it: mount [ "fileSystems" name ] it.mountPoint (toString it.device) it.fsType it.options
  ) (lib.filterAttrs (_: it: it.enable or true) config.fileSystems);

  all =
    fileSystems
    ++ map (
      it: mount [ "systemd" "mounts" ] it.where it.what it.type (lib.splitString "," it.options)
    ) config.systemd.mounts;
}
