# In a native pod, a role runs the units of its modular service like any others. This gives them what
# the role asks for: the variables and the companion.
{ config, lib, ... }:
let
  inherit (config.fediversity) k8s podRoles;
  isNative = role: import ../../nix/runtime-of.nix k8s role == "native";
  asText = lib.replaceStrings [ "%" ] [ "%%" ];

  additions =
    { name, ... }:
    let
      roles = lib.filterAttrs (role: it: it.service == name && isNative role) podRoles.roles;
      request = podRoles.services.${name} or { };
      own = config.systemd.services.${name};
      hasCompanion =
        lib.any (it: it.companion) (lib.attrValues roles) && request.companion or null != null;
    in
    {
      systemd.services = lib.mkIf (roles != { }) (
        {
          "".environment = lib.mapAttrs (_: value: lib.mkForce (asText value)) request.environment or { };
        }
        // lib.optionalAttrs hasCompanion {
          companion = {
            wantedBy = [ "multi-user.target" ];
            environment = lib.mapAttrs (_: lib.mkForce) own.environment;
            startLimitIntervalSec = 0;
            serviceConfig = {
              User = if own.serviceConfig.DynamicUser or true then name else "root";
              DynamicUser = !own.serviceConfig ? User;
              ExecStart = "${request.companion}";
              Restart = "on-failure";
              RestartSec = 1;
              RestartSteps = 5;
              RestartMaxDelaySec = 30;
            }
            // lib.intersectAttrs (lib.genAttrs sharedSettings lib.id) own.serviceConfig;
          };
        }
      );
    };
  sharedSettings = [
    "DynamicUser"
    "Group"
    "LoadCredential"
    "StateDirectory"
    "StateDirectoryMode"
    "User"
  ];
in
{
  # A definition would create the service of a misspelt name, so this extends the option's type.
  options.system.services = lib.mkOption {
    type = lib.types.attrsOf (lib.types.submoduleWith { modules = [ additions ]; });
  };
}
