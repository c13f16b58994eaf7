# Fits a node to a cluster of one host, which has no node pools, no Gateways and no Prometheus.
{ lib, ... }:
let
  each = module: lib.mkOption { type = lib.types.attrsOf (lib.types.submodule module); };
in
{
  options.fediversity.k8s = {
    # `./k3s.nix` gives the default class a directory that all pods can share.
    volumes = each {
      className = lib.mkForce null;
      existingClaim = lib.mkForce null;
    };
    pods = each {
      nodeSelector = lib.mkForce { };
      autoscale = lib.mkForce null;
    };
    ingress = each { gateway = lib.mkForce null; };
  };
  config.fediversity.k8s.podMonitor.enable = lib.mkForce false;
}
