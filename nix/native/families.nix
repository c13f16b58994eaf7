# Some modules of NixOS serve many applications, and give their units a right that a container does
# without. This adapts the text of such a unit, so that the module can stay as it is.
#
# The result has the new `text`, and what it rests on: `contents` of the image, further `paths`,
# lines of `tmpfiles`, and `socketGroup`, a group that exists only to admit clients to a socket.
{
  config,
  lib,
  unitText,
  ...
}:
let
  inherit (config) services;
  dropIn = lines: "\n[Service]\n${lib.concatLines lines}";

  # The master of a pool is root only to switch to the pool's user, and to give its socket to the
  # web server. So it starts as that user, and a group of its own admits the clients.
  phpFpm =
    name: text:
    let
      pool = services.phpfpm.pools.${name};
      inherit (pool) settings;
      unit = unitText.settingsOf text;
      user = toString settings.user;
      listen = toString settings.listen;

      command = config.systemd.services."phpfpm-${name}".serviceConfig.ExecStart;
      arguments = builtins.match ".* -y ([^ ]+).*" (unitText.plain (toString command));
      original = lib.head arguments;

      sites = import ../pool-sites.nix { inherit config lib; } name;

      # These are written with the rights of the master in mind.
      needsRoot =
        arguments == null
        || lib.any (key: unit.${key} or [ ] != [ ]) [
          "User"
          "DynamicUser"
        ]
        || !import ./own-steps.nix { inherit config lib unitText; } "phpfpm-${name}" user
        || lib.any (key: settings ? ${key}) [
          "chroot"
          "access.log"
          "slowlog"
        ]
        || services.phpfpm.settings.error_log != "syslog"
        || services.phpfpm.settings ? pid
        || (lib.hasPrefix "/" listen && dirOf listen != "/run/phpfpm");

      ownsSocket =
        !needsRoot
        && lib.hasPrefix "/" listen
        && !(settings ? "listen.acl_users" || settings ? "listen.acl_groups");
      mode = toString settings."listen.mode" or "0660";
      socketGroup = {
        name = "phpfpm-${name}-socket";
        users = [
          user
          (toString settings."listen.owner" or user)
        ];
        groups = lib.optional (settings ? "listen.group" && builtins.match ".*[67]." mode != null) (
          toString settings."listen.group"
        );
      };
      configuration = {
        path = "/etc/phpfpm/${name}.conf";
        text = ''
          include = ${original}${lib.substring 0 0 (toString command)}

          [${name}]
          listen.owner = ${user}
          listen.group = ${socketGroup.name}
          listen.mode = ${if builtins.match ".*[67]" mode != null then "0666" else "0660"}
        '';
      };

      # Each pool would take the directory of the sockets for its own user.
      sharesDirectory = lib.length (lib.attrNames services.phpfpm.pools) > 1;

      replacements =
        lib.optionalAttrs (arguments != null) {
          # A container has no syslog, which is where NixOS sends the log.
          " -y ${original}" = " --force-stderr -y ${if ownsSocket then configuration.path else original}";
        }
        // lib.optionalAttrs sharesDirectory {
          "\nRuntimeDirectory=phpfpm\n" = "\n";
          "\nRuntimeDirectory=phpfpm " = "\nRuntimeDirectory=";
        };
    in
    {
      text =
        lib.replaceStrings (lib.attrNames replacements) (lib.attrValues replacements) text
        + lib.optionalString (!needsRoot) (dropIn [
          "User=${user}"
          "Group=${toString settings.group}"
        ])
        # The image holds what the unit names, and the web server may be in another pod.
        + dropIn (map (path: "X-Site=${path}") sites);
      paths = map unitText.plain sites;
      tmpfiles = lib.optional sharesDirectory "d /run/phpfpm 1777 - - -";
    }
    // lib.optionalAttrs ownsSocket {
      inherit socketGroup;
      contents = [ configuration ];
    };

  # A server's first command is root's only to read the files with its passwords.
  redis =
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
        || config.fediversity.k8s.secretFiles.${unitText.plain "${file}"}.owner or null == server.user;
      ownCommands = lib.filter (lib.hasSuffix "-prep-conf") (
        (unitText.settingsOf text).ExecStartPre or [ ]
      );
    in
    {
      text =
        if lib.all canRead files then
          lib.replaceStrings ownCommands (map (lib.removePrefix "+") ownCommands) text
        else
          text;
    };
  redisServers = lib.mapAttrs' (
    name: lib.nameValuePair ("redis" + lib.optionalString (name != "") "-${name}")
  ) services.redis.servers;

  adapt =
    name: text:
    let
      pool = lib.removePrefix "phpfpm-" name;
    in
    if pool != name && services.phpfpm.pools ? ${pool} then
      phpFpm pool text
    else if redisServers.${name}.enable or false then
      redis redisServers.${name} text
    else if name == "caddy" && services.caddy.enable then
      # The unit in Caddy's package asks for CAP_NET_ADMIN, but only to enlarge the buffers of UDP.
      { text = dropIn [ "AmbientCapabilities=" ] + text; }
    else if config.systemd.services.${name}.confinement.enable or false then
      # NixOS confines a service to a root that holds only its closure, and so does an image.
      { text = text + dropIn [ "BindReadOnlyPaths=${builtins.storeDir}" ]; }
    else if isOfRole name && !namesUser text then
      # The role of a modular service never runs it as root unless it asks for that.
      { text = text + dropIn [ "DynamicUser=yes" ]; }
    else
      { inherit text; };
  isOfRole =
    name: lib.any (it: it.service == name) (lib.attrValues config.fediversity.podRoles.roles);
  namesUser =
    text:
    lib.any (key: unitText.settingsOf text ? ${key}) [
      "DynamicUser"
      "User"
    ];
in
name: text:
{
  contents = [ ];
  paths = [ ];
  tmpfiles = [ ];
  socketGroup = null;
}
// adapt name text
