# Keeps the file systems of the machine out of the pods, where they would fail `local-fs.target`.
# The rule `state-off-volume` reports the data that a unit expects on one of them.
{
  config,
  lib,
  utils,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) names mounts;
  inherit (podRolesModel.text) isBelow;

  volumes = lib.catAttrs "path" (lib.attrValues config.fediversity.k8s.volumes);
  lasting = [
    names.STATE
    builtins.storeDir
  ]
  ++ volumes;
  hidesLasting = mount: lib.any (isBelow mount.where) lasting;

  # A pod can make these two kinds of mounts from what it has.
  worksInPod =
    mount: !hidesLasting mount && (mount.isInMemory || mount.isBind && mounts.lasts mount.what);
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

  # systemd makes the units of the other mounts from /etc/fstab.
  replacedUnits = lib.filter (
    it:
    it.option == [
      "systemd"
      "mounts"
    ]
    && mounts.isReplaced it
  ) mounts.all;
in
{
  environment.etc.fstab.text = lib.mkForce (lib.concatLines (map line ofPod));
  # The support of a file system brings its own units, such as the import of a pool.
  boot.supportedFilesystems = lib.genAttrs (lib.catAttrs "type" ofMachine) (_: lib.mkForce false);
  systemd.suppressedSystemUnits = map (it: "${utils.escapeSystemdPath it.where}.mount") replacedUnits;
}
