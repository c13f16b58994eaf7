# What a node has besides its units, as far as the rules ask: the JSON of
# `src/node/system.rs`. Like `describe-units.nix`, it must not read the toplevel.
{
  config,
  options,
  lib,
}:
let
  plain = value: builtins.unsafeDiscardStringContext (toString value);
  inherit (config.system.build.podRoles) lasting;
  enabled = entries: lib.filter (entry: entry.enable or true) (lib.attrValues entries);

  # A module of NixOS is about one thing, so what it sets tells about the units that it defines.
  # The operator's modules mix everything.
  nixosModules = toString config._module.specialArgs.modulesPath;
  isBelow = directory: definition: lib.hasPrefix "${nixosModules}/${directory}" definition.file;
  setByNixos = lib.filter (
    definition: isBelow "" definition && definition.value != [ ] && definition.value != ""
  );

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
      setByNixos (import ./definitions.nix option)
    );

  tmpfilesRules =
    map plain config.systemd.tmpfiles.rules
    ++ lib.concatMap (
      paths:
      lib.concatLists (
        lib.mapAttrsToList (
          path: lib.mapAttrsToList (_: rule: "${rule.type} '${plain path}' - ${rule.user}")
        ) paths
      )
    ) (lib.attrValues config.systemd.tmpfiles.settings);

  paths = entries: map (entry: plain entry.path) (enabled entries);
  sops = {
    tool = "sops-nix";
    files = paths config.sops.secrets ++ paths config.sops.templates or { };
    identities = map plain (
      lib.remove null [
        config.sops.age.keyFile
        config.sops.gnupg.home
      ]
      ++ config.sops.age.sshKeyPaths
      ++ config.sops.gnupg.sshKeyPaths
    );
  };
  agenix = {
    tool = "agenix";
    files = paths config.age.secrets;
    identities = map plain config.age.identityPaths;
  };
in
{
  etc = map (entry: "/etc/${entry.target}") (enabled config.environment.etc);
  tmpfiles = tmpfilesRules;
  written = lasting.byUnit;
  inherit (lasting) links;
  homes = lib.listToAttrs (
    map (user: lib.nameValuePair user.name user.home) (
      lib.filter (user: user.createHome) (enabled config.users.users)
    )
  );
  ungated = import ./describe-ungated.nix { inherit config options lib; };
  mounts =
    map (entry: {
      path = entry.mountPoint;
      kind = entry.fsType;
    }) (enabled config.fileSystems)
    ++ map (unit: {
      path = unit.where;
      kind = unit.type;
    }) config.systemd.mounts;

  decryptions =
    lib.optional (config.sops.secrets or { } != { }) sops
    ++ lib.optional (config.age.secrets or { } != { }) agenix;
  sshHostKeys = lib.optionals config.services.openssh.enable (
    map (key: {
      path = plain key.path;
    }) config.services.openssh.hostKeys
  );

  inherit nixosModules;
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
