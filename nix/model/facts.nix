# `fediversity.podRoles.facts`, by unit.
#
# A family names each unit that its module may have, so its facts about other units are left out.
# Those of any other module stay, and the rules report the unknown name.
{
  config,
  options,
  lib,
  services,
  placement,
  ...
}:
let
  inherit (config.fediversity.podRoles) facts;
  declared = options.fediversity.podRoles.facts;
  isFamily = lib.hasPrefix "${toString ../families}/";

  stated = lib.concatMap (
    it: lib.optional (!isFamily it.file) it.value
  ) declared.definitionsWithLocations;
  isKept = unit: _: services ? ${unit} || lib.any (it: it ? ${unit}) stated;
  none = lib.mapAttrs (_: option: option.default) (
    removeAttrs (declared.type.getSubOptions [ ]) [ "_module" ]
  );

  describe = unit: it: {
    inherit (it)
      runsOnce
      ports
      uses
      ownData
      user
      clients
      servesWeb
      runsApplications
      sessionDirectory
      hostKeys
      forMachine
      sites
      container
      metrics
      ;
    isFromFamily =
      lib.all isFamily
        declared.valueMeta.attrs.${unit}.configuration.options.runsOnce.files;
  };
in
{
  # An instance with no facts of its own has those of its template.
  of = unit: facts.${unit} or facts.${placement.templateOf unit} or none;

  # As the rules read them: `Facts` of `src/node/facts.rs`.
  described = lib.mapAttrs describe (lib.filterAttrs isKept facts);
}
