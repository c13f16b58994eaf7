# Keeps the file systems of the machine out of the pods, where they would fail `local-fs.target`.
# The rule `state-off-volume` reports the data that a unit expects on one of them.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) names mounts;
  inherit (podRolesModel.text) isBelow isIn;
  refuse = import ../../nix/refuse.nix;

  volumes = lib.catAttrs "path" (lib.attrValues config.fediversity.k8s.volumes);
  lasting = [
    names.STATE
    builtins.storeDir
  ]
  ++ volumes;
  lasts = isIn lasting;
  hidesLasting = mount: lib.any (isBelow mount.where) lasting;

  # A pod can make these two kinds of mounts from what it has.
  worksInPod = mount: !hidesLasting mount && (mount.isInMemory || mount.isBind && lasts mount.what);
  ofPod = lib.filter worksInPod mounts.fileSystems;
  ofMachine = lib.filter (mount: !worksInPod mount) mounts.fileSystems;

  field = lib.replaceStrings [ " " "\t" "\n" "\\" ] [ "\\040" "\\011" "\\012" "\\134" ];
  line =
    mount:
    lib.concatMapStringsSep " " field [
      (if mount.what == "" then mount.type else mount.what)
      mount.where
      mount.type
      (lib.concatStringsSep "," mount.options)
    ]
    + " 0 0";

  # On a machine, such a mount keeps state on another disk. In a pod, its source is not a volume.
  bindsStateAway =
    mount:
    mount.isBind
    && (isBelow names.STATE mount.where || mount.where == "/var")
    && !lasts mount.what
    && !lib.elem mount.where volumes;
  refusal =
    mount:
    refuse true {
      code = "unsupported-setting";
      subject = mount.where;
      message = "${mount.where} is bound to ${mount.what}, which is not on the pod's volume: its files would be lost with the pod";
      help = "remove the mount, or put its source on a volume: fediversity.k8s.volumes.data.path = ${lib.strings.escapeNixString mount.what};";
      inherit (mount) option;
    };
in
{
  environment.etc.fstab.text = lib.mkForce (lib.concatLines (map line ofPod));
  # The support of a file system brings its own units, such as the import of a pool.
  boot.supportedFilesystems = lib.genAttrs (lib.catAttrs "type" ofMachine) (_: lib.mkForce false);
  assertions = map refusal (lib.filter bindsStateAway mounts.all);
}
