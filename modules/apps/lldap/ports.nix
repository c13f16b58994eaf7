# The ports at which lldap listens. They are its defaults.
{
  ldap = 3890;
  ldaps = 6360;
  http = 17170;
}
