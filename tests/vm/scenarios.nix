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
          testbed = {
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
      (lib.fileset.fileFilter (file: file.hasExt "py" || file.hasExt "ini") ../scenarios)
      ../../nix/vm-test
    ];
  };
  files = map (suite: "${source}/tests/scenarios/suites/${suite}.py") (lib.attrNames suites);
  command = "pytest ${toString files} -m vm --vm ${hostAddress} ${bundles}";
in
pkgs.testers.runNixOSTest {
  inherit name;
  globalTimeout = 3 * 3600;

  nodes.machine = {
    imports = [ ../../nix/vm-test/k3s.nix ] ++ lib.catAttrs "machine" (lib.attrValues suites);
    # The scenarios start OpenBao and PostgreSQL themselves, on both testbeds.
    environment.systemPackages = [
      pkgs.openssl
      pkgs.postgresql
      pkgs.python3Packages.pytest
    ];
  };

  testScript = ''
    ${import ../../nix/vm-test/await-k3s.nix}
    machine.succeed("${command} >&2", timeout=None)
  '';
}
