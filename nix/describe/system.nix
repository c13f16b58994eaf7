# What a node has besides its units, as far as the rules ask: the JSON of `src/node/system.rs`.
{
  config,
  options,
  lib,
  text,
  origins,
  accounts,
  tmpfiles,
  mounts,
  lasting,
  encrypted,
  ...
}@model:
let
  inherit (text) plain;

  # A module of NixOS is about one thing, so what it sets tells about the units that it defines.
  setByNixos = lib.filter ({ file, value }: origins.isNixos file && value != [ ] && value != "");

  # Web servers load the module `tls` only to be faster.
  filesSetting =
    option:
    map
      (definition: {
        inherit (definition) file;
        option = lib.showOption option.loc;
      })
      (
        lib.filter (definition: definition.value != [ "tls" ]) (setByNixos option.definitionsWithLocations)
      );

  opened =
    protocol: option:
    lib.concatMap ({ file, value }: map (port: { inherit file port protocol; }) value) (
      setByNixos (origins.definitionsOf option)
    );

  decryption = name: tool: {
    tool = name;
    files = map (secret: plain secret.path) tool.secrets;
    identities = map plain tool.identities;
    inherit (tool) option newIdentity;
  };
in
{
  etc = map (entry: "/etc/${entry.target}") (
    lib.filter (entry: entry.enable) (lib.attrValues config.environment.etc)
  );
  tmpfiles = map (rule: plain rule.columns) tmpfiles.all;
  written = lasting.byUnit;
  inherit (lasting) links;
  homes = lib.mapAttrs (_: user: user.home) (
    lib.filterAttrs (_: user: user.createHome) accounts.users
  );
  ungated = import ./ungated.nix model;
  mounts = map (mount: {
    path = mount.where;
    kind = mount.type;
  }) mounts.all;
  decryptions = lib.mapAttrsToList decryption encrypted.tools;

  nixosModules = origins.nixos;
  machineSettings = lib.concatMap filesSetting [
    options.boot.extraModulePackages
    options.boot.kernelModules
    options.networking.dhcpcd.denyInterfaces
    options.services.udev.extraRules
    options.services.udev.packages
  ];
  openedPorts =
    opened "TCP" options.networking.firewall.allowedTCPPorts
    ++ opened "UDP" options.networking.firewall.allowedUDPPorts;
}
