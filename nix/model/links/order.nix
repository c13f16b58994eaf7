# The dependencies that lead from one pod to another. Pods and units go by their names here.
{
  config,
  lib,
  syntax,
  placement,
  pods,
  links,
  ...
}:
let
  inherit (config) systemd;
  inherit (config.fediversity) k8s podRoles;
  inherit (links) hostOf podOf;

  services = lib.filter (name: systemd.services.${name}.enable or false) (
    lib.optionals (podRoles.roles != { }) (lib.attrNames placement.listsOf)
  );
  # Every unit is ordered by the targets of the boot, and no pod could wait for all that they hold.
  isOfBoot = name: lib.elem "${name}.target" syntax.bootTargets;
  definitions =
    lib.listToAttrs (map (name: lib.nameValuePair "${name}.service" systemd.services.${name}) services)
    // lib.mapAttrs' (name: lib.nameValuePair "${name}.target") (
      lib.filterAttrs (name: target: !isOfBoot name && target.enable) systemd.targets
    );

  # The units that `unit` names under one of `keys`, and those that name it under one of `inverses`.
  relation =
    keys: inverses:
    let
      words = value: lib.remove "" (lib.splitString " " (toString value));
      naming = builtins.groupBy (pair: pair.named) (
        lib.concatLists (
          lib.mapAttrsToList (
            unit: it: map (named: { inherit unit named; }) (lib.concatMap (key: it.${key}) inverses)
          ) definitions
        )
      );
    in
    unit:
    lib.concatMap (key: words definitions.${unit}.unitConfig.${key} or "") keys
    ++ lib.catAttrs "unit" naming.${unit} or [ ];
  after = relation [ "After" ] [ "before" ];
  requires = relation [ "Requires" ] [ "requiredBy" ];
  pulls = relation [ "Requires" "Wants" ] [ "requiredBy" "wantedBy" ];

  closure =
    next: start:
    lib.catAttrs "key" (
      builtins.genericClosure {
        startSet = map (key: { inherit key; }) start;
        operator = { key }: map (key: { inherit key; }) (next key);
      }
    );
  # A target stands for the units that it starts.
  throughTargets = closure (
    unit: lib.optionals (lib.hasSuffix ".target" unit) (pulls unit ++ after unit)
  );
  # Two units may require each other. Neither can then wait.
  leadsTo = goal: unit: lib.elem goal (closure (it: after it ++ requires it) [ unit ]);
  serviceNames =
    units: map (lib.removeSuffix ".service") (lib.filter (lib.hasSuffix ".service") units);

  # A role that may have no replica would keep others waiting for ever.
  isThere =
    pod:
    !pods.${pod}.isSelfContained
    && podRoles.roles.${pod}.replicas or 1 > 0
    && k8s.pods.${pod}.autoscale or null != "external";

  waitsOfUnit =
    pod: unit:
    let
      file = "${unit}.service";
      earlier = throughTargets (after file) ++ lib.filter (it: !leadsTo file it) (requires file);
      wait =
        awaited:
        let
          other = podOf awaited;
        in
        lib.optional (other != null && other != pod && isThere other) {
          inherit unit awaited;
          pod = other;
          host = hostOf other;
        };
    in
    lib.concatMap wait (lib.uniqueStrings (serviceNames earlier));
  unitsOf = pod: lib.intersectLists pods.${pod}.units services;
  waits = lib.mapAttrs (pod: _: lib.concatMap (waitsOfUnit pod) (unitsOf pod)) pods;
in
{
  waitsOf = pod: waits.${pod};

  pulledIn =
    pod:
    let
      foreign = lib.filter (unit: podOf unit != null && podOf unit != pod) services;
      pulled = throughTargets (lib.concatMap (unit: pulls "${unit}.service") foreign);
    in
    lib.filter (unit: podOf unit == pod) (serviceNames pulled);
}
