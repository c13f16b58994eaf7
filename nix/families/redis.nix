# Redis and Valkey, with one unit for each entry of `services.redis.servers`.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (import ./helpers.nix lib) dataServer;
  inherit (podRolesModel) syntax;
  inherit (podRolesModel.text) plain;
  servers = lib.filterAttrs (_: server: server.enable) config.services.redis.servers or { };

  # A server's first command is root's only to read the files with its passwords.
  withoutRoot =
    server: text:
    let
      files = lib.remove null [
        server.requirePassFile
        server.masterAuthFile or null
        server.sentinelAuthPassFile or null
      ];
      canRead =
        file:
        lib.hasPrefix "${builtins.storeDir}/" "${file}"
        || config.fediversity.k8s.secretFiles.${plain "${file}"}.owner or null == server.user;
      ownCommands = lib.filter (lib.hasSuffix "-prep-conf") (
        (syntax.settingsOf text).ExecStartPre or [ ]
      );
    in
    {
      text =
        text
        + lib.optionalString (lib.all canRead files) (
          syntax.dropIn (map (command: "X-WithoutRoot=${lib.removePrefix "+" command}") ownCommands)
        );
    };

  factsOf =
    name: server:
    lib.nameValuePair (if name == "" then "redis" else "redis-${name}") (
      dataServer [ server.settings.dir ]
      // {
        configuration = [
          server.settings
          (lib.optionalAttrs (server.save == [ ] && !server.appendOnly) { persistence = "none"; })
        ];
        addressOptions.redis.servers.${name} = { inherit (server) bind; };
        inNativePod = withoutRoot server;
        clients = [ server.user ] ++ config.users.groups.${server.group}.members or [ ];
        replacement = {
          sockets = lib.optional (server.unixSocket != null) (plain "${server.unixSocket}");
          ports = lib.optional (server.port != 0) server.port;
          admitsAnyone = lib.hasSuffix "6" (toString server.unixSocketPerm) || server.unixSocketPerm == 777;
        };
      }
    );
in
{
  fediversity.podRoles.facts = lib.mkIf (servers != { }) (lib.mapAttrs' factsOf servers);
}
