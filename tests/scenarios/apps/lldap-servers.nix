# Points the example of lldap at the servers of the scenarios, which have no TLS.
{ hostAddress, lib, ... }:
{
  imports = [ ./reader.nix ];
  networking.hosts.${hostAddress} = [ "postgres.example.org" ];
  fediversity.k8s.openbao.address = lib.mkForce "http://${hostAddress}:8200";
  fediversity.podRoles.roles.lldap.secrets.database-url.template =
    lib.mkForce "postgres://{{ .Data.username | urlquery }}:{{ .Data.password | urlquery }}@postgres.example.org/lldap?sslmode=disable";
}
