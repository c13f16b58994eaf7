# shellcheck shell=sh
# Copies one OCI layout to a registry. Both `pod-roles build --push` and ./push.nix run this.
#
# Usage: sh push-image.sh keep|replace LAYOUT REFERENCE [FLAG OF `skopeo copy`…]
#
# With `keep`, a tag that the registry already has stays as it is. Our tags name what an image holds,
# so the registry's image is the same, even if another version of the tool packed it differently.
set -eu
existing=$1 layout=$2 reference=$3
shift 3

# Asks for the tag. `skopeo inspect` gets the flags that say how to reach the registry, which it
# knows without the prefix `dest-`. If the question fails for any reason, the copy shows the cause.
registry_has_tag() {
  value_follows=
  for flag; do
    shift
    if [ "$value_follows" ]; then
      set -- "$@" "$flag"
      value_follows=
      continue
    fi
    case $flag in --dest-*) flag=--${flag#--dest-} ;; esac
    case ${flag%%=*} in
      --authfile | --cert-dir | --creds | --password | --registry-token | --username | --registries-conf)
        set -- "$@" "$flag"
        [ "$flag" != "${flag%%=*}" ] || value_follows=yes
        ;;
      --no-creds | --tls-verify) set -- "$@" "$flag" ;;
    esac
  done
  skopeo inspect --raw "$@" "docker://$reference" >/dev/null 2>&1
}

if [ "$existing" = keep ] && registry_has_tag "$@"; then
  echo "the registry already has $reference, so it is left as it is" >&2
else
  # A trust policy judges sources, and this source is our own build.
  exec skopeo --insecure-policy copy "$@" "oci:$layout:latest" "docker://$reference" >&2
fi
