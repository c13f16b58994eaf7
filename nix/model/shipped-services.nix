# The services that the node starts and does not define, so that their files come from a package.
{
  config,
  options,
  lib,
  text,
  syntax,
  origins,
  hasPlatformName,
  ...
}:
let
  inherit (config) systemd;
  inherit (origins) byOperator;

  # Every node has these, and what they ship is the platform's.
  basePackages = [
    "dbus"
    "dbus-broker"
    "lvm2"
    "nix"
    "pod-role-gates"
    "util-linux"
  ];
  nameOf = package: text.plain (package.pname or package.name or (baseNameOf package));
  packages =
    lib.subtractLists basePackages (map nameOf systemd.packages) ++ config.boot.extraSystemdUnitPaths;

  # A unit of `systemd.<kind>` starts the unit `started`. A trigger stands for its service.
  start =
    kind: name: started:
    let
      parts = builtins.match "(.+)[.](service|socket|timer|path)" started;
      service = lib.head parts;
      isDefined = systemd.units ? ${started} || systemd.units ? "${service}.service";
    in
    lib.optional (parts != null && !isDefined && systemd.${kind}.${name}.enable or false) {
      inherit kind name service;
    };
  eachOf =
    kind: units: startedBy:
    lib.concatLists (
      lib.mapAttrsToList (name: unit: lib.concatMap (start kind name) (startedBy name unit)) units
    );

  pulled = _: unit: unit.wants ++ unit.requires ++ unit.bindsTo ++ unit.upholds;
  pulledByTarget =
    _: target:
    lib.concatMap (lib.splitString " ") (
      lib.concatMap (key: lib.toList target.unitConfig.${key} or [ ]) [
        "Wants"
        "Requires"
        "BindsTo"
        "Upholds"
      ]
    );
  triggered =
    kind:
    eachOf "${kind}s" systemd."${kind}s" (
      name: trigger:
      lib.optional (trigger.wantedBy ++ trigger.requiredBy ++ trigger.upheldBy != [ ]) (
        syntax.triggered name trigger."${kind}Config"
      )
    );

  # Services often want a database that runs elsewhere, so there the name must suggest a package.
  isNamedAfterPackage = { service, ... }: lib.any (package: lib.hasPrefix package service) packages;
  isSystemds = { service, ... }: hasPlatformName service || lib.hasPrefix "systemd-" service;
  ofPackages = lib.filter (entry: !isSystemds entry) (
    eachOf "targets" systemd.targets pulledByTarget
    ++ lib.concatMap triggered [
      "socket"
      "timer"
      "path"
    ]
    ++ lib.filter isNamedAfterPackage (eachOf "services" systemd.services pulled)
  );

  # An instance such as `systemd-nspawn@web` runs the operator's work, whoever ships its template.
  instances = lib.filter (entry: isSystemds entry && builtins.match ".+@.+" entry.service != null) (
    eachOf "targets" (byOperator options.systemd.targets) pulledByTarget
  );

  filesOf =
    { kind, name, ... }:
    lib.catAttrs "file" (
      lib.filter ({ value, ... }: value ? ${name}) options.systemd.${kind}.definitionsWithLocations
    );
  # An instance of a template that the node defines follows that template.
  followsTemplate = { service, ... }: systemd.units ? "${syntax.prefixOf service}@.service";
in
{
  # The names of the packages that may ship units of the node's own. Evaluation cannot see those files.
  inherit packages;

  # For each such service, the files of the modules that start it.
  files = lib.mapAttrs (_: lib.concatMap filesOf) (
    builtins.groupBy (entry: entry.service) (
      instances ++ lib.optionals (packages != [ ]) (lib.filter (entry: !followsTemplate entry) ofPackages)
    )
  );
}
