# The applications. Each does nothing until it is enabled.
{
  key = "pod-roles/apps";
  imports = [
    ./authelia
    ./ldap
    ./lldap
    ./mastodon
    ./openbao-agent
  ];
}
