# What names the production cluster gives way to the test's.
{ lib, ... }:
let
  hostAddress = import ./host-address.nix;
in
{
  imports = [ ./one-host.nix ];
  _module.args = { inherit hostAddress; };
  fediversity.k8s = {
    registry = lib.mkForce "localhost";
    clusterDomain = lib.mkForce "cluster.local";
    imagePullSecrets = lib.mkForce [ ];
    storage.className = lib.mkForce null;
    resources = lib.mkForce { };
    openbao.address = lib.mkForce "http://${hostAddress}:8200";
    openbao.caCertificate = lib.mkForce null;
  };
}
