# shellcheck shell=bash
# Applies main.tf once lldap answers. The replicas take turns through the lock of the state.

# A role has no other directory to write to.
work=$(mktemp --directory --tmpdir="${STATE_DIRECTORY:-/var/lib}")
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export HOME=$work TMPDIR=$work TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color
cp "$CONFIGURATION" main.tf

backend() {
  printf '{"terraform": {"backend": {"%s": {}}}}' "$1" >backend.tf.json
  tofu init -reconfigure -backend-config="$2"
}

apply() {
  curl --fail --silent --show-error --retry 60 --retry-delay 1 --retry-all-errors "$HTTP_URL/health"
  if [[ $DATABASE_URL_FILE ]]; then
    PG_CONN_STR=$(tr --delete '\r' <"$DATABASE_URL_FILE")
    export PG_CONN_STR
    backend pg schema_name=lldap_provision
  else
    backend local "path=$STATE_DIRECTORY/terraform.tfstate"
  fi
  tofu apply -auto-approve -lock-timeout=5m -parallelism=1
}

while :; do
  applied=$(<"$BIND_PASSWORD_FILE")
  apply
  [[ $WATCH == true ]] || break
  while [[ $(<"$BIND_PASSWORD_FILE") == "$applied" ]]; do sleep 5; done
done
