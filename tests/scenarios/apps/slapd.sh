# shellcheck shell=busybox
# slapd.sh BUSYBOX DEBIAN_ROOT: Debian's slapd, where the variables of lldap say, with the
# entries that lldap and its companion would make.
set -eu
PATH=$1/bin
root=$2
libraries=$(echo "$root"/usr/lib/*-linux-gnu)
base=$LLDAP_LDAP_BASE_DN

cd /var/lib
rm -rf slapd
mkdir slapd
cat >slapd.conf <<END
include $root/etc/ldap/schema/core.schema
modulepath $root/usr/lib/ldap
moduleload back_mdb
TLSCertificateFile $LLDAP_LDAPS_OPTIONS__CERT_FILE
TLSCertificateKeyFile $LLDAP_LDAPS_OPTIONS__KEY_FILE
database mdb
directory /var/lib/slapd
suffix $base
rootdn uid=admin,ou=people,$base
access to * by users read by anonymous auth
END

user() {
  printf '%s\n' "dn: uid=$1,ou=people,$base" objectClass:\ person objectClass:\ uidObject "cn: $1" "sn: $1" \
    "userPassword: $(cat "$2")" ""
}
{
  printf '%s\n' "dn: $base" objectClass:\ dcObject objectClass:\ organization "o: example" ""
  for unit in people groups; do
    printf '%s\n' "dn: ou=$unit,$base" objectClass:\ organizationalUnit ""
  done
  user admin "$LLDAP_LDAP_USER_PASS_FILE"
  user authelia-bind /run/secrets/bind-password
  for group in lldap_admin Moderators; do
    printf '%s\n' "dn: cn=$group,ou=groups,$base" objectClass:\ groupOfUniqueNames \
      "uniqueMember: uid=admin,ou=people,$base" ""
  done
} >entries.ldif

# slapd sizes its tables by this limit.
ulimit -n 1024
set -- "$libraries"/ld-linux*.so.* --library-path "$libraries" "$root/usr/sbin/slapd"
"$@" -T add -f slapd.conf -l entries.ldif
# An empty host is every address to slapd, as `::` is to lldap.
exec "$@" -d stats -f slapd.conf -h "ldaps://${LLDAP_LDAP_HOST#::}:$LLDAP_LDAPS_OPTIONS__PORT"
