# Which units of a pod read a secret file. Units go by their names in `systemd.services`.
{ config, lib }:
let
  inherit (config.systemd) services;
  scripts = [
    "preStart"
    "script"
    "postStart"
    "reload"
    "preStop"
    "postStop"
  ];
  textsOf =
    unit:
    [ (toString (config.systemd.units."${unit}.service".text or null)) ]
    ++ map (script: services.${unit}.${script}) scripts;
in
rec {
  unitsOf = pod: lib.filter (unit: services.${unit}.enable or false) (lib.uniqueStrings pod.units);

  # `/run/secrets/db2` does not name `/run/secrets/db`.
  naming =
    path: pod:
    let
      wholePath = "${lib.escapeRegex path}([^[:alnum:]_.-]|$)";
      hasPath = text: lib.length (builtins.split wholePath text) > 1;
    in
    lib.filter (unit: lib.any hasPath (textsOf unit)) (unitsOf pod);

  runningAs =
    user: pod: lib.filter (unit: services.${unit}.serviceConfig.User or null == user) (unitsOf pod);

  inGroup =
    group: pod:
    let
      isMember =
        settings:
        lib.elem (settings.User or null) config.users.groups.${group}.members or [ ]
        || config.users.users.${toString settings.User or ""}.group or null == group
        || lib.elem group (lib.toList settings.SupplementaryGroups or [ ] ++ [ settings.Group or null ]);
    in
    lib.filter (unit: isMember services.${unit}.serviceConfig) (unitsOf pod);

  # Those that name the file, and those to which its owner or its group gives it.
  of =
    secret: pod:
    lib.uniqueStrings (
      naming secret.path pod
      ++ lib.optionals (secret.owner != "root") (runningAs secret.owner pod)
      ++ lib.optionals (secret.group != "root") (inGroup secret.group pod)
    );
}
