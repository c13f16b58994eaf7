# The companion of a role is one more unit of its modular service, with that service's user.
{ config, lib, ... }:
let
  inherit (config.fediversity) podRoles;
  sharedSettings = [
    "DynamicUser"
    "Group"
    "LoadCredential"
    "StateDirectory"
    "StateDirectoryMode"
    "User"
  ];

  companion =
    { name, ... }:
    let
      own = config.systemd.services.${name};
      isWanted = lib.any (role: role.service == name && role.companion) (lib.attrValues podRoles.roles);
    in
    {
      systemd.services = lib.mkIf (isWanted && podRoles.services.${name}.companion or null != null) {
        companion = {
          wantedBy = [ "multi-user.target" ];
          environment = lib.mapAttrs (_: lib.mkForce) own.environment;
          startLimitIntervalSec = 0;
          serviceConfig = {
            User = if own.serviceConfig.DynamicUser or true then name else "root";
            DynamicUser = !own.serviceConfig ? User;
            X-OnlyAUser = true;
            # Only the role's image has this link, so the node's image does not grow by the program.
            ExecStart = "/bin/companion";
            Restart = "on-failure";
            RestartSec = 1;
            RestartSteps = 5;
            RestartMaxDelaySec = 30;
          }
          // lib.intersectAttrs (lib.genAttrs sharedSettings lib.id) own.serviceConfig;
        };
      };
    };
in
{
  # A definition would create the service of a misspelt name, so this extends the option's type.
  options.system.services = lib.mkOption {
    type = lib.types.attrsOf (lib.types.submoduleWith { modules = [ companion ]; });
  };
}
