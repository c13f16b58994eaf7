# Evaluates a node of a suite for one of the two places.
{
  module,
  # What the place adds. It gives the module arguments `hostAddress` and `busybox`.
  place,
  nixpkgs,
}:
(import ../../nix/eval-node.nix {
  inherit nixpkgs;
  module =
    { lib, hostAddress, ... }:
    {
      imports = [
        module
        place
      ];
      fediversity.k8s.openbao = {
        address = lib.mkDefault "http://${hostAddress}:8200";
        refreshSeconds = lib.mkDefault 2;
      };
    };
}).config
