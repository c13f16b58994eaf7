# The server of one of NixOS's own tests, as that test defines it: `import ./server-of.nix "web-apps/umami"`.
name:
let
  lib = import <nixpkgs/lib>;
  pkgs = import <nixpkgs> { };
  file = import (<nixpkgs/nixos/tests> + "/${name}.nix");
  arguments = {
    inherit lib pkgs;
    hostPkgs = pkgs;
    config = test;
  };
  test =
    if lib.isFunction file then
      file (builtins.intersectAttrs (lib.functionArgs file) arguments)
    else
      file;
  machines = test.nodes or { } // test.containers or { };
in
machines.server or machines.machine or (lib.head (lib.attrValues machines))
