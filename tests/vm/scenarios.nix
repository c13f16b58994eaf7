# A VM test that runs suites of scenarios on k3s, with OpenBao and the real NixOS images.
{
  pkgs,
  name,
  suites,
}:
let
  inherit (pkgs) lib;
  hostAddress = import ../../nix/vm-test/host-address.nix;

  bundle =
    node: module:
    pkgs.writeText "${node}.json" (
      import ../../nix/vm-test/bundle.nix (
        import ../scenarios/node.nix {
          inherit module;
          nixpkgs = pkgs.path;
          place = {
            nixpkgs.hostPlatform = pkgs.stdenv.hostPlatform.system;
            _module.args = {
              inherit hostAddress;
              inherit (pkgs) busybox;
            };
          };
        }
      )
    );
  bundles = pkgs.linkFarm "bundles" (
    lib.mapAttrs bundle (lib.concatMapAttrs (_: suite: suite.nodes) suites)
  );

  source = lib.fileset.toSource {
    root = ../..;
    fileset = lib.fileset.unions [
      (lib.fileset.fileFilter (file: file.hasExt "py") ../scenarios)
      ../../nix/vm-test
    ];
  };
  # One suite at a time: one of them stops the secrets server.
  command = "PYTHONPATH=${source}/tests python3 -m scenarios --vm ${hostAddress} ${bundles} ${toString (lib.attrNames suites)}";
in
pkgs.testers.runNixOSTest {
  inherit name;
  globalTimeout = 3 * 3600;

  nodes.machine = {
    imports = [ ../../nix/vm-test/k3s.nix ] ++ lib.catAttrs "machine" (lib.attrValues suites);
    # The runner starts OpenBao and PostgreSQL itself, in both places.
    environment.systemPackages = [
      pkgs.openssl
      pkgs.postgresql
      pkgs.python3
    ];
  };

  testScript = ''
    ${import ../../nix/vm-test/await-k3s.nix}
    machine.succeed("${command} >&2", timeout=None)
  '';
}
