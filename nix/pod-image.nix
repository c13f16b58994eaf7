# `./image.nix` with what the images of all kinds of pods have in common.
{ config, pkgs }:
{
  name,
  contents,
  imageConfig,
  shared ? [ ],
  absent ? [ ],
}:
let
  inherit (config.fediversity) k8s;
  names = import ./names.nix;
in
import ./image.nix {
  name = "${name}-image";
  inherit shared absent;
  inherit (k8s) compression;
  inherit (pkgs.stdenv.buildPlatform) system;
  architecture = pkgs.stdenv.hostPlatform.system;
  builder = "${k8s.package}/bin/pod-roles";
  roots = [ ];
  config = imageConfig;
  contents = contents ++ [
    {
      path = names.POD_INIT;
      symlink = "${k8s.initPackage}/bin/pod-init";
    }
    {
      path = "/var/run";
      symlink = "../run";
    }
  ];
}
