# Swaps the NixOS system in the node's image for Debian's systemd. The builder, the image's
# settings, `pod-init`, the texts of the units `probe-*` and NixOS's script for users stay.
{
  config,
  lib,
  modulesPath,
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

  # A unit's PATH names packages of nixpkgs. They stay as text, and out of the closure.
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
        text = withoutPackages unit.text;
      }
    ]
    ++ map (target: link (inUnits "${target}.wants/${name}") "../${name}") unit.wantedBy;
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

  init = ''
    #!/bin/sh
    PATH=/usr/bin
    cp ${debianRoot}/etc/os-release /etc
    # Without this file, systemd would enable every unit that Debian ships.
    : > /etc/machine-id
    mkdir -p /var/log
    perl ${/. + modulesPath + "/config/update-users-groups.pl"} /etc/users-groups.json &&
      : > /run/pod-roles/activated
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
    debian.unitPrefixes = [ "probe-" ];
    fediversity.k8s.nodeBoot = {
      init = "/init";
      systemctl = "/usr/bin/systemctl";
      journalctl = "/usr/bin/journalctl";
    };
  };
}
