# `fediversity.podRoles.facts` as the rules read it: `Facts` of `src/node/facts.rs`, by unit.
#
# A family names each unit that its module may have, so its facts about other units are left out.
# Those of any other module stay, and the rules report the unknown name.
{
  config,
  options,
  lib,
}:
let
  cfg = config.fediversity.podRoles;
  isFamily = lib.hasPrefix "${toString ./families}/";
  declared = options.fediversity.podRoles.facts;

  stated = lib.concatMap (
    it: lib.optional (!isFamily it.file) it.value
  ) declared.definitionsWithLocations;
  isKept = unit: _: cfg.systemdServices ? ${unit} || lib.any (facts: facts ? ${unit}) stated;

  describe = unit: facts: {
    inherit (facts) runsOnce ports uses;
    isFromFamily =
      lib.all isFamily
        declared.valueMeta.attrs.${unit}.configuration.options.runsOnce.files;
    ownData = cfg.ownData.${unit} or null;
  };
in
lib.mapAttrs describe (lib.filterAttrs isKept cfg.facts)
