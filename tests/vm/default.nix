# The NixOS VM tests: one for each `vm` that a suite of scenarios names, and `one-machine`.
{ pkgs }:
let
  inherit (pkgs) lib;
  suites = import ../scenarios/suites.nix;
  testOf = name: suites.${name}.vm or "deployment-k8s-hosts";
  namesByTest = builtins.groupBy testOf (
    lib.filter (name: testOf name != null) (lib.attrNames suites)
  );
in
lib.mapAttrs (
  name: names:
  import ./scenarios.nix {
    inherit name pkgs;
    suites = lib.getAttrs names suites;
  }
) namesByTest
// {
  one-machine = import ./one-machine.nix { inherit pkgs; };

  # A test of nixpkgs, unchanged.
  nixos-test = import ../../nix/vm-test.nix {
    inherit pkgs;
    name = "nixos-test";
    test = pkgs.nixosTests.lighttpd;
  };

  native-split = import ../../nix/vm-test.nix {
    inherit pkgs;
    name = "native-split";
    node.imports = [
      ../../examples/machines/pretalx.nix
      ../../examples/machines/pretalx-pods.nix
    ];
    testScript = ''
      address = machine.succeed("kubectl get service talks --output jsonpath={.spec.clusterIP}")
      machine.wait_until_succeeds(f"curl --fail --header 'Host: talks.example.org' http://{address}/orga/login/")
      machine.wait_until_succeeds("kubectl logs deployment/talks-pretalx-worker --container pretalx-worker | grep -i celery")
    '';
  };

  example-web-worker = import ../../nix/vm-test.nix {
    inherit pkgs;
    name = "example-web-worker";
    node = ../../examples/web-worker/node.nix;
    testScript = ''
      machine.succeed("kubectl exec deployment/shop -- systemctl start stock")
      machine.succeed("kubectl exec deployment/shop-worker -- systemctl is-active worker")
      machine.fail("kubectl exec deployment/shop -- systemctl is-active worker")
    '';
  };
}
