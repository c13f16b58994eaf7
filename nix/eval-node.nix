# Evaluates a module as a node, with the project's modules added.
{
  module,
  method ? "k8s",
  nixpkgs ? <nixpkgs>,
}:
import (nixpkgs + "/nixos/lib/eval-config.nix") {
  system = null;
  modules = [
    module
    ../modules/apps
    (if method == "k8s" then ../modules/k8s-pod.nix else ../modules/pod-roles.nix)
    (
      { lib, ... }:
      {
        # Weaker than the `mkDefault` of a generated hardware configuration.
        nixpkgs.hostPlatform = lib.mkOverride 1400 builtins.currentSystem;
      }
    )
  ];
}
