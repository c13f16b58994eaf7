# Which pods run which unit. `node` is the result of `request.nix`; only `isClassified` reads its
# units, so that a unit's definition can depend on the rest. The twin of `src/node/placement.rs`.
node:
let
  inherit (builtins)
    attrNames
    concatMap
    filter
    groupBy
    head
    mapAttrs
    match
    ;

  # The gate of `machineUnits` waits for a pod of this name. No role may have a `_` in its name.
  noPod = "no_pod";

  lists =
    map (role: {
      option = "units.${role}";
      pod = role;
      inherit role;
      units = node.units.${role};
    }) (attrNames node.units)
    ++ [
      {
        option = "mainUnits";
        pod = "main";
        role = null;
        units = node.mainUnits;
      }
      {
        option = "sharedUnits";
        pod = null;
        role = null;
        units = node.sharedUnits;
      }
      {
        option = "machineUnits";
        pod = noPod;
        role = null;
        units = node.machineUnits;
      }
    ];

  # From owners and their units to units and their owners. An owner counts once for a unit.
  byUnit =
    unitsOf: owners:
    mapAttrs (_: map (entry: entry.owner)) (
      groupBy (entry: entry.unit) (
        concatMap (
          owner: map (unit: { inherit unit owner; }) (attrNames (groupBy (unit: unit) (unitsOf owner)))
        ) owners
      )
    );

  listsOf = byUnit (list: list.units) lists;
  serviceRolesOf = byUnit (role: node.modularServices.${node.roles.${role}.service} or [ ]) (
    filter (role: node.roles.${role}.service != null) (attrNames node.roles)
  );

  templateOf =
    unit:
    let
      parts = match "([^@]*@).+" unit;
    in
    if parts == null then unit else head parts;
  isNamed = unit: serviceRolesOf ? ${unit} || listsOf ? ${unit};
  podOfNamed = unit: head (serviceRolesOf.${unit} or (map (list: list.pod) listsOf.${unit}));

  isPlatform = unit: node.systemdServices.${unit}.platform or (import ./platform.nix unit);
in
{
  inherit
    lists
    listsOf
    noPod
    serviceRolesOf
    templateOf
    ;

  # "main" or the role that alone runs the unit, or `noPod`; null if no gate confines it. An
  # instance follows its template.
  podOf =
    unit:
    if isNamed unit then
      podOfNamed unit
    else if isNamed (templateOf unit) then
      podOfNamed (templateOf unit)
    else
      null;

  isClassified = unit: isNamed unit || isNamed (templateOf unit) || isPlatform unit;
}
