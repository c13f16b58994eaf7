# The lines of `systemd.tmpfiles.rules`, each with the module that defines it.
{
  config,
  options,
  lib,
}:
let
  # This module only links a loader into /lib. To name that file, Nix evaluates a second nixpkgs.
  loader = "${toString config._module.specialArgs.modulesPath}/config/ldso.nix";
in
lib.concatMap (
  { file, value }:
  lib.optionals (file != loader) (
    map (line: { inherit file line; }) (lib.concatMap (lib.splitString "\n") value)
  )
) (import ./definitions.nix options.systemd.tmpfiles.rules)
