# The same split with no bridge and no volume. Every name is right, and `pod-roles check` tells why
# it cannot work.
{ lib, ... }:
{
  imports = [ ./node.nix ];
  fediversity.k8s = {
    bridges = lib.mkForce { };
    volumes = lib.mkForce { };
  };
}
