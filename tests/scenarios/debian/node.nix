# A node of a suite, as a NixOS module that can be built with no package of nixpkgs.
{
  # The name of a node of a suite, or the absolute path of a module.
  node,
  hostAddress,
  # Store paths by name, as JSON. `DebianTestbed` makes them.
  paths,
  # The folder of the scenarios whose node image is to be used.
  scenarios ? ./..,
}:
{ lib, ... }:
let
  inStore = builtins.mapAttrs (_: builtins.storePath) (builtins.fromJSON paths);
  system = builtins.currentSystem;
  inherit (inStore) busybox;

  extract =
    name: script:
    derivation {
      inherit name script system;
      root = inStore.debian-apps or inStore.debian-programs;
      builder = "${busybox}/bin/sh";
      PATH = "${busybox}/bin";
      args = [ ./extract.sh ];
    };
  ourProgram =
    name:
    extract name "cp ${inStore.${name}} /build/${name}; programs bin /build/${name}"
    // {
      meta.mainProgram = name;
    };
  # Vault needs the loader, though no library, and a service's image has none.
  bao = import ../probe/script.nix {
    inherit busybox system;
  } "bao" "${inStore.loader} ${inStore.vault}";

  nodes = lib.concatMapAttrs (_: suite: suite.nodes) (import ../suites.nix);
in
{
  imports = [
    (nodes.${node} or (/. + node))
    (scenarios + "/debian/node-image.nix")
  ];
  _module.args = {
    inherit busybox hostAddress inStore;
    debianRoot = inStore.debian-root;
    pkgs = lib.mkForce (
      import ./packages.nix {
        inherit extract;
        hasApplications = inStore ? debian-apps;
      }
    );
  };
  # Debian's programs cannot read the locales of nixpkgs.
  i18n.defaultLocale = "C";
  fediversity.k8s = {
    package = ourProgram "pod-roles";
    initPackage = ourProgram "pod-init";
    openbao.package = bao;
  };
}
