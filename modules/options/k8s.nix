# The settings of the whole node. They are declared on every method, so that one node serves all.
{ lib, pkgs, ... }:
let
  inherit (lib) types;
  inherit (import ./helpers.nix lib)
    runtime
    text
    texts
    withDefault
    ;
  program =
    packages: name: description:
    lib.mkOption {
      type = types.package;
      default = packages.callPackage ../../nix/package { crate = name; };
      defaultText = lib.literalMD "`${name}`, built from the source of these modules";
      inherit description;
    };
  level = types.enum [
    "baseline"
    "restricted"
  ];
in
{
  options.fediversity.k8s = {
    namespace = text "default" "social" "The namespace of all objects.";
    clusterDomain = text "cluster.local" "k8s.example.org" "The DNS domain of the cluster.";
    registry =
      text "localhost" "registry.example.org/social"
        "What precedes `/<node>` in the references of the images.";
    imagePullSecrets = texts [ "registry" ] "The Secrets with which the kubelet pulls the images.";
    compression =
      withDefault
        (types.enum [
          "zstd"
          "gzip"
        ])
        "zstd"
        "gzip"
        "The format of the layers of the images. Old registries and runtimes know only `gzip`.";
    runtime =
      withDefault runtime "systemd" "native"
        "How a pod runs its units: `systemd` boots NixOS in it, and `native` makes each unit an unprivileged container.";
    podSecurity =
      withDefault level "baseline" "restricted"
        "The level of Pod Security that native pods meet. Under `restricted`, no unit runs as root.";
    package =
      program pkgs.buildPackages "pod-roles"
        "The tool that builds the images and the manifests.";
    initPackage = program pkgs.pkgs "pod-init" "The program that starts and probes each container.";
  };
}
