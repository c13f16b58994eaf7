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

  ranges =
    protocol: option:
    lib.concatMap (
      { file, value }:
      map (range: {
        inherit protocol;
        inherit (range) from to;
        file = if origins.isNixos file then file else null;
      }) (lib.optionals (!origins.isPlatform file) value)
    ) (origins.definitionsOf option);

  # The machine's own addresses.
  ownAddresses =
    lib.concatMap (it: lib.catAttrs "address" (it.ipv4.addresses ++ it.ipv6.addresses)) (
      lib.attrValues (origins.given options.networking.interfaces)
    )
    ++ lib.concatMap (it: it.ips or it.address) (
      lib.concatMap lib.attrValues [
        config.networking.wireguard.interfaces
        config.networking.wg-quick.interfaces
        config.systemd.network.networks
      ]
    );

  decryption = name: tool: {
    tool = name;
    files = map (secret: plain secret.path) tool.secrets;
    identities = map plain tool.identities;
    inherit (tool) option;
    inherit (encrypted) newIdentity;
    units = lib.filter (text.matches tool.steps) (lib.attrNames config.systemd.services);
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
    inherit (mount) isRemote;
    source = if mounts.isReplaced mount then plain mount.what else null;
  }) mounts.all;
  addresses = map (it: lib.head (lib.splitString "/" it)) ownAddresses;
  networks = config.fediversity.podRoles.machineNetworks;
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
  openedRanges =
    ranges "TCP" options.networking.firewall.allowedTCPPortRanges
    ++ ranges "UDP" options.networking.firewall.allowedUDPPortRanges;
}
