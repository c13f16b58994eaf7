# Confines each listed unit to the pods of its list.
{
  config,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) names placement syntax;
  hasRequest = config.fediversity.podRoles.roles != { };
  hasGates = hasRequest || config.fediversity.podRoles.machineUnits != [ ];
  # With no role, the main pod is the only one, so only the units of the machine need a gate.
  podOf =
    unit:
    let
      pod = placement.podOf unit;
    in
    if hasGates && unit != null && (hasRequest || pod == placement.noPod) then pod else null;

  # The condition has no `|`: any other true triggering condition of the unit would defeat it.
  condition = pod: "${names.POD_VARIABLE}=${pod}";

  # Extends the type of an option, rather than defining the units: a definition would create the
  # unit of a misspelt name, and hide the mistake.
  gated =
    serviceOf:
    lib.mkOption {
      type = lib.types.attrsOf (
        lib.types.submodule (
          { name, config, ... }:
          let
            pod = podOf (serviceOf name config);
          in
          {
            unitConfig = lib.mkIf (pod != null) { ConditionEnvironment = [ (condition pod) ]; };
          }
        )
      );
    };

  # The service that a timer, a path or a socket starts; null if it starts a unit of another kind.
  started =
    kind: name: trigger:
    let
      unit = syntax.triggered name trigger."${kind}Config";
    in
    if lib.hasSuffix ".service" unit then lib.removeSuffix ".service" unit else null;

  # Drop-ins reach what the options cannot: triggers that a package ships, services given as plain
  # text, and a `unitConfig` that another module forces. systemd ignores the drop-in of no unit.
  dropInsOf =
    unit:
    let
      shipped = lib.filter (kind: !config.systemd."${kind}s" ? ${unit}) [
        "timer"
        "path"
        "socket"
      ];
    in
    lib.optionals (podOf unit != null) (
      map (
        kind:
        "gate ${
          lib.escapeShellArgs [
            "${unit}.${kind}"
            (condition (podOf unit))
          ]
        }"
      ) ([ "service" ] ++ shipped)
    );
  dropIns = pkgs.runCommandLocal "pod-role-gates" { } ''
    mkdir -p "$out/lib/systemd/system"
    cd "$out/lib/systemd/system"
    gate() {
      mkdir -- "$1.d"
      printf '[Unit]\nConditionEnvironment=%s\n' "$2" > "$1.d/pod-role.conf"
    }
    ${lib.concatLines (
      lib.concatMap dropInsOf (lib.attrNames (placement.listsOf // placement.serviceRolesOf))
    )}
  '';
in
{
  options.systemd = {
    services = gated (name: _: name);
    timers = gated (started "timer");
    paths = gated (started "path");
    sockets = gated (started "socket");
  };

  config.systemd.packages = lib.mkIf hasGates [ dropIns ];
}
