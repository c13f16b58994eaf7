# Swaps the NixOS system in the node's image for Debian's systemd. These stay: the builder, the
# image's settings, `pod-init`, the units that `debian.unitPrefixes` names, NixOS's script for
# users, and the activation scripts of modules that are not part of nixpkgs.
{
  config,
  lib,
  modulesPath,
  options,
  pkgs,
  debianRoot,
  ...
}:
let
  inherit (config) debian;
  link = path: symlink: { inherit path symlink; };
  json = path: value: {
    inherit path;
    text = builtins.toJSON value;
  };
  listOption =
    description:
    lib.mkOption {
      type = lib.types.listOf lib.types.raw;
      default = [ ];
      inherit description;
    };

  # A node with `debian.packages` builds none of the packages that its units name.
  toUsr = lib.replaceStrings (map toString debian.packages) (map (_: "/usr") debian.packages);
  withoutPackages =
    text:
    builtins.appendContext (builtins.unsafeDiscardStringContext (toUsr text)) (
      lib.filterAttrs (_: context: context ? path) (builtins.getContext text)
    );
  unitFiles =
    name: unit:
    let
      inUnits = path: "/etc/systemd/system/${path}";
      isDropIn = unit.overrideStrategy == "asDropin";
    in
    [
      {
        path = inUnits (if isDropIn then "${name}.d/overrides.conf" else name);
        text = if debian.packages == [ ] then unit.text else withoutPackages unit.text;
      }
    ]
    ++ map (target: link (inUnits "${target}.wants/${name}") "../${name}") unit.wantedBy
    ++ map (target: link (inUnits "${target}.requires/${name}") "../${name}") unit.requiredBy;
  units = lib.filterAttrs (
    name: _: lib.any (prefix: lib.hasPrefix prefix name) debian.unitPrefixes
  ) config.systemd.units;

  # The rest of Debian's early boot would set up a machine.
  masked = [
    "getty.target"
    "ldconfig.service"
    "proc-sys-fs-binfmt_misc.automount"
    "sys-fs-fuse-connections.mount"
    "sys-kernel-config.mount"
    "sys-kernel-debug.mount"
    "sys-kernel-tracing.mount"
    "systemd-binfmt.service"
    "systemd-firstboot.service"
    "systemd-journal-catalog-update.service"
    "systemd-logind.service"
    "systemd-modules-load.service"
    "systemd-sysctl.service"
    "systemd-sysusers.service"
    "systemd-tmpfiles-setup.service"
  ];

  users = {
    mutableUsers = true;
    groups = lib.attrValues config.users.groups;
    users = lib.mapAttrsToList (_: user: {
      inherit (user)
        name
        uid
        group
        description
        isSystemUser
        ;
      home = "/";
      shell = "/bin/sh";
    }) config.users.users;
  };

  foreignScripts = lib.concatMap (definition: lib.attrNames definition.value) (
    lib.filter (
      definition: !lib.hasPrefix modulesPath definition.file
    ) options.system.activationScripts.definitionsWithLocations
  );
  # agenix adds only a dependency to `users`, whose work `init` does.
  scripts = lib.mapAttrs (name: script: {
    deps = script.deps or [ ];
    text = lib.optionalString (lib.elem name foreignScripts && name != "users") script.text or script;
  }) (removeAttrs config.system.activationScripts [ "script" ]);

  # The other rules need packages of nixpkgs.
  tmpfiles = lib.filter (rule: !builtins.hasContext rule) config.systemd.tmpfiles.rules;

  init = ''
    #!${pkgs.runtimeShell}
    PATH=/usr/bin
    cp ${debianRoot}/etc/os-release /etc
    # Without this file, systemd would enable every unit that Debian ships.
    : > /etc/machine-id
    mkdir -p /var/log
    _status=0
    trap _status=1 ERR
    perl ${/. + modulesPath + "/config/update-users-groups.pl"} /etc/users-groups.json
    ${lib.textClosureMap lib.id scripts (lib.attrNames scripts)}
    systemd-tmpfiles --create /etc/tmpfiles.d/nixos.conf || true
    exec /usr/lib/systemd/systemd "$@"
  '';

  onDebian =
    image:
    import ../../../nix/image.nix {
      inherit (image) name system builder;
      roots = [ ];
      config = image.settings.config // {
        Env = [ "PATH=/usr/bin" ];
      };
      contents =
        image.settings.contents
        ++ [
          (link "/usr" "${debianRoot}/usr")
          (link "/lib" "usr/lib")
          (link "/lib64" "usr/lib64")
          (link "/bin/sh" "../usr/bin/sh")
          (link "/etc/systemd/system/default.target" "/usr/lib/systemd/system/multi-user.target")
          (json "/etc/users-groups.json" users)
          {
            path = "/etc/tmpfiles.d/nixos.conf";
            text = lib.concatLines tmpfiles;
          }
          {
            path = "/etc/locale.conf";
            text = "LANG=${config.i18n.defaultLocale}\n";
          }
          {
            path = "/init";
            text = init;
            mode = "0755";
          }
        ]
        ++ debian.contents
        ++ map (name: link "/etc/systemd/system/${name}" "/dev/null") masked
        ++ lib.concatLists (lib.mapAttrsToList unitFiles units);
    };
in
{
  options = {
    fediversity.k8s.nodeImage = lib.mkOption { apply = onDebian; };
    debian = {
      unitPrefixes = listOption "How the names of the units in the image start.";
      packages = listOption "Packages of nixpkgs whose store path becomes `/usr` in the units.";
      contents = listOption "Further entries of the image.";
    };
  };
  config = {
    debian.unitPrefixes = [
      "pod-"
      "probe-"
    ];
    fediversity.k8s.nodeBoot = {
      init = "/init";
      systemctl = "/usr/bin/systemctl";
      journalctl = "/usr/bin/journalctl";
    };
  };
}
