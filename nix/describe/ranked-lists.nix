# The lists of units whose definitions have a priority such as `mkForce` or `mkDefault`. One more
# plain definition would not add to these, so `pod-roles classify` writes none.
{ options, lib, ... }:
let
  inherit (options.fediversity) podRoles;
  lists = {
    inherit (podRoles)
      units
      mainUnits
      sharedUnits
      machineUnits
      ;
  }
  // lib.mapAttrs' (role: lib.nameValuePair "units.${role}") (
    lib.modules.mergeAttrDefinitionsWithPrio podRoles.units
  );
  # From this priority on, a list has only its default, or no definition at all.
  unset = (lib.mkOptionDefault null).priority;
  isRanked =
    _: { highestPrio, ... }: highestPrio != lib.modules.defaultOverridePriority && highestPrio < unset;
in
lib.attrNames (lib.filterAttrs isRanked lists)
