# shellcheck shell=bash disable=SC2016
# `ensure` or `delete` the user or group (KIND) with the name NAME. Both can be repeated.
# No secret is an argument of a program.

# As lldap reads the file.
admin_password() { jq --raw-input --slurp --join-output 'gsub("\\A\\s+|\\s+\\z"; "")' "$ADMIN_PASSWORD_FILE"; }

post() {
  curl --fail --silent --show-error --max-time 30 --header "Content-Type: application/json" --data-binary @- "${@:2}" "$HTTP_URL$1"
}

token=$(admin_password | jq --raw-input --slurp '{username: "admin", password: .}' |
  post /auth/simple/login | jq --raw-output .token)

# Sends a query with the variables `$name` and `$id`, and prints its data.
graphql() {
  jq --null-input --arg query "$1" --argjson id "${2:-null}" '{$query, variables: {name: env.NAME, $id}}' |
    post /api/graphql --header @<(echo "Authorization: Bearer $token") |
    jq 'if .errors then .errors | halt_error else .data end'
}

group_id() {
  graphql '{ groups { id displayName } }' |
    jq --arg name "$1" '.groups[] | select((.displayName | ascii_downcase) == ($name | ascii_downcase)) | .id'
}

find_user() {
  graphql '{ users { id groups { id } } }' | jq '.users[] | select(.id == env.NAME)'
}

ensure_user() {
  user=$(find_user)
  [[ $user ]] ||
    graphql 'mutation ($name: String!) { createUser(user: {id: $name, email: "reader@lldap.invalid"}) { id } }'
  readers=$(group_id lldap_strict_readonly)
  [[ $(jq --argjson id "$readers" '.groups[] | select(.id == $id)' <<<"$user") ]] ||
    graphql 'mutation ($name: String!, $id: Int!) { addUserToGroup(userId: $name, groupId: $id) { ok } }' "$readers"
  ldappasswd -x -H "$LDAP_URL" -D "uid=admin,ou=people,$BASE_DN" -y <(admin_password) \
    -T <(printf %s "$(<"$BIND_PASSWORD_FILE")") "uid=$NAME,ou=people,$BASE_DN"
}

delete_user() {
  user=$(find_user)
  [[ -z $user ]] || graphql 'mutation ($name: String!) { deleteUser(userId: $name) { ok } }'
}

ensure_group() {
  id=$(group_id "$NAME")
  [[ $id ]] || graphql 'mutation ($name: String!) { createGroup(name: $name) { id } }'
}

delete_group() {
  id=$(group_id "$NAME")
  [[ -z $id ]] || graphql 'mutation ($id: Int!) { deleteGroup(groupId: $id) { ok } }' "$id"
}

"$1_$KIND"
