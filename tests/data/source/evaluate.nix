# What the module system makes of each of the nodes `0/node.nix` to `count - 1`, or null if it refuses one.
{ directory, count }:
let
  lib = import <nixpkgs/lib>;
  inherit (lib) mkOption types;

  # The rest of NixOS would only make each evaluation slower.
  unit.options = {
    enable = mkOption {
      type = types.bool;
      default = true;
    };
    script = mkOption { type = types.lines; };
  };
  nixos = {
    options.networking.firewall.enable = mkOption { type = types.bool; };
    options.systemd.services = mkOption { type = types.attrsOf (types.submodule unit); };
    config.systemd.services = { };
  };

  describe =
    number:
    let
      inherit
        (lib.evalModules {
          specialArgs.pkgs = { };
          modules = [
            (directory + "/${toString number}/node.nix")
            nixos
            ../../../modules/options/k8s.nix
            ../../../modules/options/network.nix
            ../../../modules/options/openbao.nix
            ../../../modules/options/storage.nix
            ../../../modules/options/pod-roles.nix
          ];
        })
        config
        ;
      inherit (config.fediversity) podRoles k8s;
      value = {
        inherit (podRoles) units mainUnits sharedUnits;
        enabled = lib.mapAttrs (_: service: service.enable) config.systemd.services;
        k8s = {
          inherit (k8s) imagePullSecrets storage served;
          openbao = { inherit (k8s.openbao) caCertificate; };
        };
      };
    in
    if (builtins.tryEval (builtins.deepSeq value true)).success then value else null;
in
lib.genList describe count
