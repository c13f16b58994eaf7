# The bundle of a node of a suite, built with no package of nixpkgs.
{
  node,
  hostAddress,
  # Store paths by name, as JSON. `DebianPlace` makes them.
  programs,
}:
let
  paths = builtins.mapAttrs (_: builtins.storePath) (builtins.fromJSON programs);
  package = name: {
    type = "derivation";
    inherit name;
    outPath = paths.${name};
    meta.mainProgram = name;
  };
  # Vault needs the loader, though no library, and a service's image has none.
  bao = import ../probe/script.nix {
    inherit (paths) busybox;
    system = builtins.currentSystem;
  } "bao" "${paths.loader} ${paths.vault}";

  nodes = builtins.foldl' (all: suite: all // suite.nodes) { } (
    builtins.attrValues (import ../suites.nix)
  );
  config = import ../node.nix {
    module = nodes.${node};
    nixpkgs = <nixpkgs>;
    place =
      { lib, ... }:
      {
        imports = [ ./node-image.nix ];
        _module.args = {
          inherit hostAddress;
          inherit (paths) busybox;
          debianRoot = paths.debian-root;
        };
        environment.etc."ssl/certs/ca-certificates.crt".source = lib.mkForce (builtins.toFile "none" "");
        fediversity.k8s = {
          package = package "pod-roles";
          initPackage = package "pod-init";
          openbao.package = bao;
        };
      };
  };
in
derivation {
  name = "${node}.json";
  system = builtins.currentSystem;
  builder = "${paths.busybox}/bin/sh";
  args = [
    "-c"
    ''echo "$text" > "$out"''
  ];
  text = import ../../../nix/vm-test/bundle.nix config;
}
