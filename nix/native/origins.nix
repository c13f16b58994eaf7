# Which module defines what. A module of NixOS is about one service, so its file ties together the
# units, users and files that it defines. The operator's files mix everything.
{ config, lib, ... }:
let
  nixos = toString config._module.specialArgs.modulesPath;
  isIn = directories: file: lib.any (directory: lib.hasPrefix directory file) directories;
  # What this defines comes from modular services, which are the operator's.
  isProxy = isIn [ "${nixos}/system/service/" ];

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
    ++ [ (toString ../../modules/k8s) ]
  );
in
{
  # For an option that is a set, the files that define each of its names.
  filesByName =
    option:
    lib.zipAttrs (
      map ({ file, value }: lib.mapAttrs (_: _: toString file) value) option.definitionsWithLocations
    );

  # Whether this is a unit or an activation script of sops-nix or agenix. `pod-init` does their job.
  decrypts =
    name:
    builtins.match "setupSecrets(ForUsers)?|generate-age-key|sops-install-secrets.*|agenix(NewGeneration|Install|Chown|-install-secrets|-chown)?" name
    != null;

  isNixos = file: isIn [ "${nixos}/" ] file && !isProxy file;

  isPlatform = file: setsUpMachine file && !isProxy file;
}
