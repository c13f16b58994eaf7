# shellcheck shell=bash disable=SC2016
# Keeps the KV entry equal to the members of the groups. Any failure ends the script before it
# writes, so that the entry never holds a part of the directory.
set -euo pipefail
shopt -s inherit_errexit

# Prints `{"group": ["user", …], …}`. A group that does not exist has no members.
members() {
  timeout 60 ldapsearch -x -LLL -o ldif-wrap=no -o nettimeout=10 -H "$LDAP_URL" -D "$BIND_DN" \
    -y <(printf %s "$(<"$CREDENTIALS_DIRECTORY/password")") \
    -b "ou=groups,$BASE_DN" '(objectClass=groupOfUniqueNames)' cn uniqueMember |
    jq --raw-input --slurp --compact-output --sort-keys '
      def values($name):
        split("\n")[] | capture("^\($name):(?<base64>:?) (?<text>.*)"; "i")
        | if .base64 == "" then .text else .text | @base64d end;
      split("\n\n") as $entries
      | env.ROLE_GROUPS | fromjson
      | map(. as $group | {key: ., value: [
          $entries[] | select(any(values("cn"); ascii_downcase == ($group | ascii_downcase)))
          | values("uniqueMember") | capture("^uid=(?<user>.*),ou=people,"; "i").user
        ] | unique})
      | from_entries'
}

entry() {
  curl --silent --show-error --max-time 30 \
    --header @<(echo "X-Vault-Token: $(<"$CREDENTIALS_DIRECTORY/token")") "$@" "$ENTRY_URL"
}

while :; do
  current=$(members)
  # A missing entry is an answer too.
  published=$(entry | jq --compact-output --sort-keys .data.data)
  if [[ $current != "$published" ]]; then
    jq '{data: .}' <<<"$current" | entry --fail --header "Content-Type: application/json" --data-binary @- --output /dev/null
    echo "published new members"
  fi
  sleep "$INTERVAL"
done
