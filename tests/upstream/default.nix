# The file of `nix/vm-test/nixos-test.nix` for one test, with nixpkgs as it is.
{
  # An attribute path of `nixosTests`, `survey:` and a machine of the surveys, or `own:` and a test of `own/`.
  name,
  namespace,
  # The store paths of our two programs.
  pod-roles,
  pod-init,
}:
let
  pkgs = import <nixpkgs> {
    config.allowUnfree = true;
    overlays = [ ];
  };
  inherit (pkgs) lib;
  parts = lib.splitString ":" name;
  test =
    {
      own = ./own + "/${lib.last parts}.nix";
      survey = {
        name = baseNameOf (lib.last parts);
        node.pkgsReadOnly = false;
        nodes.machine = import ../data/machines/server-of.nix (lib.last parts);
        testScript = builtins.readFile ./set_up_steps.py;
      };
    }
    .${lib.head parts} or (lib.getAttrFromPath (lib.splitString "." name) pkgs.nixosTests);
in
import ../../nix/vm-test/nixos-test.nix {
  inherit pkgs test;
  module = {
    imports = [ (import ./debian.nix { inherit pod-roles pod-init; }) ];
    fediversity.k8s = { inherit namespace; };
  };
}
