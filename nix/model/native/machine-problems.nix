# What the node's own modules ask of the machine, and a native pod would leave undone.
{
  config,
  options,
  lib,
  origins,
  mounts,
  readers,
  encrypted,
  ...
}:
let
  isOwn = file: !origins.isPlatform (toString file);

  # The entries of an option that is a set, as far as the node's own modules define them.
  ownEntries =
    path: problemOf:
    lib.concatLists (
      lib.mapAttrsToList (
        name: files:
        let
          entries = lib.getAttrFromPath path config;
        in
        lib.optionals (lib.any isOwn files && entries ? ${name}) (
          map (
            problem:
            {
              subject = name;
              option = path ++ [ name ];
              readers = readers.ofModules files;
            }
            // problem
          ) (problemOf name entries.${name})
        )
      ) (origins.filesByName (lib.getAttrFromPath path options))
    );

  # A module may add only a dependency to a script of NixOS, as agenix does to `users`.
  addsText =
    name:
    lib.any (
      { file, value }: isOwn file && value ? ${name} && hasText value.${name}
    ) options.system.activationScripts.definitionsWithLocations;
  hasText =
    script:
    !lib.isAttrs script
    || script ? text
    || lib.any hasText (script.contents or (lib.optional (script ? content) script.content));

  activationScripts = ownEntries [ "system" "activationScripts" ] (
    name: script:
    lib.optional (!encrypted.isStep name && addsText name && lib.trim (script.text or script) != "") {
      message = "the activation script `${name}` would not run, since a native pod boots no system";
      remedy = "move its work into a unit or into `systemd.tmpfiles.rules`";
    }
  );

  bootCommands =
    map
      (
        { file, ... }:
        {
          subject = "boot.postBootCommands";
          message = "the commands of `boot.postBootCommands` would not run, since a native pod boots no system";
          remedy = "move their work into a unit or into `systemd.tmpfiles.rules`";
          option = [
            "boot"
            "postBootCommands"
          ];
          readers = readersOfModule file;
        }
      )
      (
        lib.filter (it: isOwn it.file && !origins.isNixos it.file && lib.trim it.value != "") (
          origins.definitionsOf options.boot.postBootCommands
        )
      );

  shippedRules = lib.concatMap (
    { file, value }:
    map (package: rec {
      subject = lib.getName package;
      message = "the package `${subject}` ships rules of tmpfiles, which evaluation cannot read";
      remedy = "copy them into `systemd.tmpfiles.rules` and drop the package from `systemd.tmpfiles.packages`";
      option = [
        "systemd"
        "tmpfiles"
        "packages"
      ];
      readers = readersOfModule file;
    }) (lib.optionals (isOwn file) value)
  ) (origins.definitionsOf options.systemd.tmpfiles.packages);
  readersOfModule = file: readers.ofModules [ (toString file) ];

  # A disk only holds files, and `state-off-volume` tells of those. Other mounts bring files along.
  bringsFiles =
    it: it.isBind || it.isRemote || builtins.match "overlay|fuse.*|.*fs[.].*" it.type != null;
  missingMounts = lib.filter (problem: problem.readers != [ ]) (
    map (it: {
      inherit (it) option;
      path = it.where;
      subject = it.where;
      message = "nothing would be mounted at ${it.where}, since a container cannot mount";
      remedy = "give the pod a volume there, with `fediversity.k8s.volumes`";
      readers = readers.near it.where;
    }) (lib.filter bringsFiles mounts.all)
  );

  problems = activationScripts ++ bootCommands ++ shippedRules ++ missingMounts;
in
pod: volumes:
lib.filter (
  problem:
  (readers.isUnclaimedFor pod problem.readers || readers.isIn pod problem.readers)
  && !lib.elem (problem.path or null) volumes
) problems
