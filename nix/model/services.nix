# The services that a list can name. For each: whether it is enabled, whether it belongs to the
# platform, which is NixOS itself, and the files that define it.
{
  config,
  options,
  lib,
  origins,
  hasPlatformName,
  shippedServices,
  ...
}:
let
  inherit (config) systemd;
  inherit (origins) byNixos byOperator filesByName;
  nixosServices = byNixos options.systemd.services;
  nixosUnits = byNixos options.systemd.units;
  operatorServices = byOperator options.systemd.services;
  operatorUnits = byOperator options.systemd.units;

  # The operator may adjust a unit of NixOS, and even replace its command line. The unit becomes
  # theirs when they give it a script or its first command, or make it as an instance.
  isOperators =
    name:
    let
      file = "${name}.service";
      service = operatorServices.${name};
      commands = lib.toList service.serviceConfig.ExecStart or [ ];
      # An empty line resets the command of a file that systemd ships.
      isReplacement = lib.elem "" commands || nixosServices.${name}.serviceConfig or { } ? ExecStart;
      isInstance = builtins.match ".+@.+" name != null;
      isWhole = lib.hasInfix "ExecStart=" (toString operatorUnits.${file}.text);
    in
    if operatorServices ? ${name} then
      service.script != ""
      || (commands != [ ] && !isReplacement)
      || (isInstance && !nixosServices ? ${name})
    else
      operatorUnits ? ${file} && !nixosUnits ? ${file} && (isInstance || isWhole);

  filesOfService = filesByName options.systemd.services;
  filesOfUnit = filesByName options.systemd.units;

  # `systemd.units` also holds the services that a module gives as plain text.
  defined = map (
    file:
    let
      name = lib.removeSuffix ".service" file;
    in
    lib.nameValuePair name {
      enable = systemd.units.${file}.enable && !lib.elem file systemd.suppressedSystemUnits;
      platform = hasPlatformName name && !isOperators name;
      files = filesOfService.${name} or filesOfUnit.${file};
    }
  ) (lib.filter (lib.hasSuffix ".service") (lib.attrNames systemd.units));

  shipped = lib.mapAttrs (_: files: {
    enable = true;
    platform = false;
    inherit files;
  }) shippedServices.files;
in
shipped // lib.listToAttrs defined
