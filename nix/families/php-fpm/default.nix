# PHP-FPM, with one unit for each pool. Its processes already share nothing but files and servers.
{
  config,
  options,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (import ../helpers.nix lib) scales;
  pools = config.services.phpfpm.pools or { };

  # A module that makes a pool of its own name runs its application there.
  applicationOf =
    name:
    let
      option = options.services.${name}.settings or null;
      isCurrent =
        lib.isOption option
        && lib.elem (option.visible or true) [
          true
          "shallow"
        ];
      makesPool = { file, value }: lib.elem file option.declarations && value ? ${name};
    in
    lib.optionals (
      isCurrent && lib.any makesPool options.services.phpfpm.pools.definitionsWithLocations
    ) [ config.services.${name}.settings ];

  factsOf =
    name: pool:
    let
      sites = import ./sites.nix podRolesModel name;
      configured = lib.flatten (podRolesModel.configurationOf "phpfpm-${name}").configuration;
      movesSessions = lib.any (it: podRolesModel.text.matchesOf "session[.]save_" it != [ ]) configured;
    in
    lib.nameValuePair "phpfpm-${name}" (
      scales
      // {
        user = lib.mapNullable toString pool.settings.user or null;
        group = lib.mapNullable toString pool.settings.group or null;
        runsApplications = true;
        sessionDirectory = if movesSessions then null else "/tmp";
        configuration = [
          pool.settings
          pool.phpEnv
          {
            inherit (pool) phpOptions;
            root = sites;
          }
        ]
        ++ applicationOf name;
        addressOptions.phpfpm.pools.${name} = { inherit (pool) settings; };
        inNativePod = import ./native.nix podRolesModel name sites;
      }
    );
in
{
  fediversity.podRoles.facts = lib.mkIf (pools != { }) (lib.mapAttrs' factsOf pools);
}
