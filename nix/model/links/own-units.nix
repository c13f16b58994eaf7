# The units that run in a pod and in no other, each with the directories in which it keeps data.
# `./default.nix` gives the arguments.
{
  config,
  lib,
  pods,
  facts,
  ...
}:
name:
let
  names = import ../names.nix;
  pod = pods.${name};
  named = if pod.kind == "service" then facts.modularServices.${pod.service} or [ ] else pod.units;
  isOwn =
    unit:
    (facts.roles == { } || !lib.elem unit facts.sharedUnits)
    && config.systemd.services.${unit}.enable or false;

  split = import ../files/words.nix { inherit lib; };
  # A path with a specifier differs from instance to instance.
  isPlain = path: lib.hasPrefix "/" path && !lib.hasInfix "%" path;
  # A `DynamicUser=` knows its directory without `private`.
  normal =
    path: lib.replaceStrings [ "${names.STATE}/private/" ] [ "${names.STATE}/" ] (toString (/. + path));
  directoriesOf =
    unit:
    let
      valueOf = key: toString config.systemd.services.${unit}.serviceConfig.${key} or "";
      state = map (word: "${names.STATE}/${lib.head (lib.splitString ":" word)}") (
        split.escaped (valueOf "StateDirectory")
      );
      written = map (lib.removePrefix "-") (split.literal (valueOf "ReadWritePaths"));
    in
    lib.optionals (pod.kind != "service") (map normal (lib.filter isPlain (state ++ written)));
in
lib.genAttrs (lib.filter isOwn named) directoriesOf
