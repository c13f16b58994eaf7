# Evaluates a node of a suite for one of the two testbeds.
{
  module,
  # What the testbed adds. It gives the module arguments `hostAddress` and `busybox`.
  testbed,
  nixpkgs,
}:
(import ../../nix/eval-node.nix {
  inherit nixpkgs;
  module =
    { lib, hostAddress, ... }:
    {
      imports = [
        module
        testbed
      ];
      fediversity.k8s.openbao = {
        address = lib.mkDefault "http://${hostAddress}:8200";
        refreshSeconds = lib.mkDefault 2;
      };
    };
}).config
