//! The NixOS VM tests instantiate. Building them takes KVM and the packages of nixpkgs.

use crate::support::common::nix_eval;

#[test]
#[ignore = "nixos tier"]
fn every_vm_test_instantiates() {
    let tests = "import ./tests/vm { pkgs = import <nixpkgs> { }; }";
    let paths = nix_eval(&format!(
        "builtins.mapAttrs (_: test: test.drvPath) ({tests})"
    ));
    let paths = paths.exits(0).json();
    for name in [
        "deployment-k8s-hosts",
        "one-machine",
        "example-web-worker",
        "native-split",
        "nixos-test",
    ] {
        let path = paths[name].as_str().unwrap_or_default();
        assert!(path.ends_with(&format!("-{name}.drv")), "{paths}");
    }
}
