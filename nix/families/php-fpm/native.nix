# A pool in a native pod. Its master is root only to switch to the pool's user, and to give its socket
# to the web server. So it starts as that user, and a group of its own admits the clients.
{
  config,
  lib,
  syntax,
  ...
}@model:
name: sites: text:
let
  inherit (config) services;
  inherit (services.phpfpm.pools.${name}) settings;
  inherit (syntax) dropIn;
  unit = syntax.settingsOf text;
  user = toString settings.user;
  listen = toString settings.listen;

  command = config.systemd.services."phpfpm-${name}".serviceConfig.ExecStart;
  arguments = builtins.match ".* -y ([^ ]+).*" (model.text.plain command);
  original = lib.head arguments;

  # These are written with the rights of the master in mind.
  needsRoot =
    arguments == null
    || lib.any (key: unit.${key} or [ ] != [ ]) [
      "User"
      "DynamicUser"
    ]
    || !import ./own-steps.nix model "phpfpm-${name}" user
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
    lib.optionalAttrs ownsSocket { " -y ${original}" = " -y ${configuration.path}"; }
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
  tmpfiles = lib.optional sharesDirectory "d /run/phpfpm 1777 - - -";
}
// lib.optionalAttrs ownsSocket {
  inherit socketGroup;
  contents = [ configuration ];
}
