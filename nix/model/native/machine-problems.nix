# What the node's own modules ask of the machine for a unit, and a native pod would leave undone.
{
  options,
  lib,
  text,
  origins,
  mounts,
  readers,
  ...
}:
let
  shippedRules = lib.concatMap (
    { file, value }:
    map (package: {
      subject = lib.getName package;
      message = "the package `${lib.getName package}` ships rules of tmpfiles, which evaluation cannot read";
      remedy = "copy them into `systemd.tmpfiles.rules` and drop the package from `systemd.tmpfiles.packages`";
      option = [
        "systemd"
        "tmpfiles"
        "packages"
      ];
      readers = readers.ofModules [ file ] ++ readers.naming (text.plain package);
    }) (lib.optionals (!origins.isPlatform file) value)
  ) (origins.definitionsOf options.systemd.tmpfiles.packages);

  # A disk only holds files, and `state-off-volume` tells of those. Other mounts bring files along.
  bringsFiles =
    it:
    it.isBind && !mounts.isReplaced it
    || it.isRemote
    || builtins.match "overlay|fuse.*|.*fs[.].*" it.type != null;
  missingMounts = map (it: {
    inherit (it) option;
    path = it.where;
    subject = it.where;
    message = "nothing would be mounted at ${it.where}, since a container cannot mount";
    remedy = "give the pod a claim that holds those files, as in `fediversity.k8s.volumes.share = { path = ${lib.strings.escapeNixString it.where}; existingClaim = \"share\"; };`";
    readers = readers.near it.where;
  }) (lib.filter bringsFiles mounts.all);
in
pod: volumes:
lib.filter (problem: readers.isIn pod problem.readers && !lib.elem (problem.path or null) volumes) (
  shippedRules ++ missingMounts
)
