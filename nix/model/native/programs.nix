# The programs that a script expects outside the store, and the calls that no native pod can answer.
{
  config,
  options,
  lib,
  pkgs,
  text,
  syntax,
  names,
  origins,
  ...
}:
let
  link = path: symlink: { inherit path symlink; };

  contents =
    map (tool: link "/bin/${tool}" "pod-init") (names.SYSTEMD_TOOLS ++ names.MACHINE_TOOLS)
    ++ [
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

  profile = "/run/current-system/sw";
  standIns =
    lib.listToAttrs (
      lib.concatMap (tool: [
        (lib.nameValuePair "/run/current-system/systemd/bin/${tool}" names.POD_INIT)
        (lib.nameValuePair "${profile}/bin/${tool}" names.POD_INIT)
      ]) names.SYSTEMD_TOOLS
    )
    // lib.genAttrs [ "${profile}/bin/sh" "${profile}/bin/bash" ] (_: "/bin/sh");

  # Only the built profile tells which package has a file. The result depends on those packages alone.
  partsOfProfile =
    paths:
    pkgs.runCommandLocal "system-path-parts"
      { parts = map (lib.removePrefix "/run/current-system") paths; }
      ''
        for part in $parts; do
          file=${config.system.path}''${part#/sw}
          mkdir -p "$(dirname "$out$part")"
          [[ ! -e $file ]] || ln -s "$(realpath "$file")" "$out$part"
        done
      '';

  filesOnBus = lib.catAttrs "file" (
    lib.filter (it: it.value != [ ] && origins.isNixos it.file) (
      origins.definitionsOf options.services.dbus.packages
    )
  );
  needsBus =
    {
      settings,
      files,
      facts,
      ...
    }:
    lib.any (lib.hasPrefix "dbus.") (
      syntax.listIn settings [
        "Requires"
        "Requisite"
        "BindsTo"
      ]
    )
    || settings ? BusName && !facts.runsWithoutBus && lib.intersectLists files filesOnBus != [ ];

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
      isMissing =
        path:
        lib.hasPrefix "/run/current-system/" path && !text.isBelow profile path && !standIns ? ${path};
    in
    map (
      command: problem "calls `${command}`, which needs the daemons of systemd" "do without the call"
    ) (lib.intersectLists (map baseNameOf service.commands) names.MACHINE_TOOLS)
    ++ map (
      path:
      problem "names ${path}, but an image holds no whole system" "name the package instead, for example in the unit's `path`"
    ) (lib.filter isMissing (lib.uniqueStrings service.pathsOfPrograms))
    ++ lib.optional (needsBus service) (
      problem "needs the system bus, which a container does not have" "remove the requirement"
    );
in
pod: services:
let
  companion = config.fediversity.podRoles.services.${toString pod.service}.companion or null;
  named = lib.uniqueStrings (
    lib.filter (lib.hasPrefix "/run/current-system/") (lib.concatMap (it: it.pathsOfPrograms) services)
    ++ lib.optional (lib.any (it: it.facts.startsShells) services) profile
  );
  outermost = lib.filter (path: !text.isIn (lib.remove path named) path) named;
  parts = lib.filter (path: text.isBelow profile path && !standIns ? ${path}) outermost;
  targetOf = path: standIns.${path} or "${partsOfProfile parts}/sw${lib.removePrefix profile path}";
in
{
  contents =
    contents
    ++ lib.optional (pod.companion && companion != null) (link "/bin/companion" "${companion}");
  tmpfiles = map (path: "L+ ${path} - - - - ${targetOf path}") (
    parts ++ lib.filter (path: standIns ? ${path}) outermost
  );
  problems = lib.concatMap problemsOf services;
}
