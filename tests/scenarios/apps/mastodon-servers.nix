# Points the example of Mastodon at the servers of the scenarios.
{ hostAddress, lib, ... }:
{
  imports = [ ../../../examples/mastodon-split/node.nix ];
  fediversity.k8s.openbao.address = lib.mkForce "http://${hostAddress}:8200";
  services.mastodon = {
    database.host = lib.mkForce "postgres.social.svc.cluster.local";
    redis.host = lib.mkForce "redis.social.svc.cluster.local";
  };
}
