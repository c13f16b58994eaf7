# Runs the applications' own units on Debian's programs, in the cluster tier.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  # NixOS would build the script with nixpkgs.
  onBash =
    { name, config, ... }:
    {
      serviceConfig.ExecStart = lib.mkIf (config.script != "") (
        lib.mkForce "/usr/bin/bash -e ${builtins.toFile "${name}.sh" (builtins.unsafeDiscardStringContext config.script)}"
      );
    };
in
{
  options.systemd.services = lib.mkOption { type = lib.types.attrsOf (lib.types.submodule onBash); };

  config.debian = {
    unitPrefixes = [ "openbao-agent-" ];
    packages = [
      pkgs.coreutils
      pkgs.openldap
      config.systemd.package
    ];
  };
}
