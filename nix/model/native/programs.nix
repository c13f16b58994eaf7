# The programs that a script expects outside the store, and the calls that no native pod can answer.
{
  config,
  lib,
  syntax,
  names,
  ...
}:
let
  link = path: symlink: { inherit path symlink; };

  contents = [
    (link "/bin/systemctl" "pod-init")
    (link "/bin/systemd-notify" "pod-init")
    {
      path = "/var/empty";
      directory = true;
      mode = "0555";
    }
  ]
  ++ lib.optional (config.environment.binsh != null) (link "/bin/sh" "${config.environment.binsh}")
  ++ lib.optional (config.environment.usrbinenv != null) (
    link "/usr/bin/env" "${config.environment.usrbinenv}"
  );

  # A wrapper that gives no rights is only a link.
  plainWrappers = lib.filter (it: !(it.setuid || it.setgid || it.capabilities != "")) wrappers;
  wrappers = lib.filter (it: it.enable) (lib.attrValues config.security.wrappers);
  wrapperLinks = lib.listToAttrs (
    map (it: lib.nameValuePair "/run/wrappers/bin/${it.program}" "${it.source}") plainWrappers
  );
  systemLinks = {
    "/run/current-system/systemd/bin/systemctl" = names.POD_INIT;
    "/run/current-system/sw/bin/systemctl" = names.POD_INIT;
    "/run/current-system/sw/bin/sh" = "/bin/sh";
    "/run/current-system/sw/bin/bash" = "/bin/sh";
  };

  # These talk to a daemon of the machine.
  clientsOfSystemd = [
    "busctl"
    "hostnamectl"
    "journalctl"
    "loginctl"
    "machinectl"
    "networkctl"
    "resolvectl"
    "systemd-ask-password"
    "systemd-cat"
    "systemd-inhibit"
    "systemd-mount"
    "systemd-nspawn"
    "systemd-run"
    "systemd-tmpfiles"
    "timedatectl"
    "udevadm"
  ];

  problemsOf =
    service:
    let
      problem = message: remedy: {
        inherit remedy;
        subject = service.name;
        message = "the unit `${service.name}` ${message}";
        option = [
          "systemd"
          "services"
          service.name
        ];
      };
      paths = lib.uniqueStrings service.pathsOfPrograms;
      onPath = lib.optionals (lib.elem "/run/wrappers/bin" paths) (
        map (it: "/run/wrappers/bin/${it.program}") (
          lib.filter (it: lib.elem it.program service.commands) wrappers
        )
      );
      missing =
        directory: lib.filter (it: lib.hasPrefix directory it && !(systemLinks // wrapperLinks) ? ${it});
      needsBus = lib.any (lib.hasPrefix "dbus.") (
        syntax.listIn service.settings [
          "Requires"
          "Requisite"
          "BindsTo"
        ]
      );
    in
    map (
      command: problem "calls `${command}`, which needs the daemons of systemd" "do without the call"
    ) (lib.intersectLists (map baseNameOf service.commands) clientsOfSystemd)
    ++ map (
      path:
      problem "names ${path}, but an image holds only the closure of its units" "name the package instead, for example in the unit's `path`"
    ) (missing "/run/current-system/" paths)
    ++ map (
      path:
      problem "runs the setuid wrapper ${path}, but no program in a container gains rights" "give the unit the `User=` that the command needs"
    ) (missing "/run/wrappers/bin/" (lib.uniqueStrings (paths ++ onPath)))
    ++ lib.optional needsBus (
      problem "requires the system bus, which a container does not have" "remove the requirement"
    );
in
pod: services:
let
  companion = config.fediversity.podRoles.services.${toString pod.service}.companion or null;
  isNamed = path: _: lib.any (service: lib.elem path service.pathsOfPrograms) services;
in
{
  contents =
    contents
    ++ lib.optional (pod.companion && companion != null) (link "/bin/companion" "${companion}");
  tmpfiles = lib.mapAttrsToList (path: target: "L+ ${path} - - - - ${target}") (
    lib.filterAttrs isNamed (systemLinks // wrapperLinks)
    // lib.optionalAttrs (!pod.isSelfContained) wrapperLinks
  );
  problems = lib.concatMap problemsOf services;
}
