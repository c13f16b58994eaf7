# The names of the pods that get an entry of `secretFiles`.
#
# A path may stand only in a file that evaluation cannot read. So if no unit names it, the file goes
# to the pods of its owner's units, and failing that to the main pod.
{
  config,
  lib,
  # The entries of `./pods.nix`. Only their `units` are read.
  pods,
}:
path: file:
let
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
    ++ map (script: config.systemd.services.${unit}.${script} or "") scripts;
  # `/run/secrets/db2` does not name `/run/secrets/db`.
  wholePath = "${lib.escapeRegex path}([^[:alnum:]_.-]|$)";
  namesPath = unit: lib.any (text: lib.length (builtins.split wholePath text) > 1) (textsOf unit);
  runsAsOwner = unit: config.systemd.services.${unit}.serviceConfig.User or null == file.owner;
  podsWith = test: lib.attrNames (lib.filterAttrs (_: pod: lib.any test pod.units) pods);
in
if file.pods != null then
  file.pods
else
  lib.findFirst (found: found != [ ])
    [ (import ./names.nix).MAIN ]
    [
      (podsWith namesPath)
      (podsWith runsAsOwner)
    ]
