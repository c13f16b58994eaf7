# Which module defines what. A module of NixOS is about one service, so its file ties together the
# units, users and files that it defines. The operator's files mix everything.
{
  config,
  options,
  lib,
  ...
}:
let
  nixos = toString config._module.specialArgs.modulesPath;
  isIn = directories: file: lib.any (directory: lib.hasPrefix directory file) directories;
  # These modules make units whose names and commands the operator chose.
  isProxy = isIn [
    "${nixos}/system/service/"
    "${nixos}/virtualisation/oci-containers.nix"
  ];
  isNixos = file: isIn [ "${nixos}/" ] file && !isProxy file;

  # The modules that set up the machine itself. In a pod, the container runtime does their job.
  setsUpMachine = isIn (
    map (path: "${nixos}/${path}") [
      "config/"
      "hardware/"
      "misc/"
      "programs/fuse.nix"
      "programs/shadow.nix"
      "security/pam.nix"
      "security/polkit.nix"
      "security/sudo"
      "security/wrappers/"
      "services/hardware/udev.nix"
      "services/system/dbus.nix"
      "services/system/nix-daemon.nix"
      "services/system/nscd.nix"
      "services/system/userborn.nix"
      "services/ttys/"
      "system/"
      "tasks/"
    ]
    ++ map toString [
      ../../modules/k8s
      ../families
    ]
  );

  merged =
    isWanted: option:
    option.type.merge option.loc (
      lib.filter ({ file, ... }: isWanted (toString file)) option.definitionsWithLocations
    );

  search =
    tree: path:
    if lib.isOption tree then
      let
        defines = { value, ... }: path == [ ] || !lib.isAttrs value || value ? ${lib.head path};
      in
      map (definition: definition.file) (lib.filter defines tree.definitionsWithLocations)
    else if path == [ ] then
      [ ]
    else
      search (tree.${lib.head path} or { }) (lib.tail path);
in
{
  # For an option that is a set, the files that define each of its names.
  filesByName =
    option:
    lib.zipAttrs (
      map ({ file, value }: lib.mapAttrs (_: _: toString file) value) option.definitionsWithLocations
    );

  # The files that define the option at a path. The path may lead on into the option's value, as
  # `[ "fileSystems" "/srv" ]` does.
  filesDefining = search options;

  # The definitions of an option, each with its file and with the value that the option would have
  # from it alone. That resolves an `mkIf` inside the value, such as one around an entry of a list.
  definitionsOf =
    option:
    map (definition: {
      file = toString definition.file;
      value = option.type.merge option.loc [ definition ];
    }) option.definitionsWithLocations;

  # Each gives the value that an option would have with only those definitions.
  byNixos = merged isNixos;
  byOperator = merged (file: !isNixos file);
  byNode = merged (file: !(setsUpMachine file && !isProxy file));

  # For an option of NixOS: a second declaration that changes its final value, and the value that it
  # has before that change.
  changed = apply: lib.mkOption { inherit apply; };
  given = merged (_: true);

  inherit nixos isNixos;
  isPlatform = file: setsUpMachine file && !isProxy file;
}
