#!/bin/sh
# Applies the manifests, and deletes the objects of this node that they no longer hold.
# It deletes only kinds that hold no data. Arguments go to kubectl, as in --dry-run=server.
#
# A kustomization of your own in overlay/, beside this file, is applied in place of manifests/.
# For one in another place, pass --kustomize DIRECTORY.
set -eu
namespace=@NAMESPACE@
selector=@SELECTOR@
pruned_kinds=@KINDS@

# Prints the kind of each object that an earlier apply made for this node. Asking the cluster finds
# a kind that the manifests no longer have, and never names one whose definition is absent.
applied_kinds() {
  # Of the arguments, these questions get the ones that say how to reach the cluster.
  value_follows=
  for flag; do
    shift
    if [ "$value_follows" ]; then
      set -- "$@" "$flag"
      value_follows=
      continue
    fi
    case ${flag%%=*} in
      --as | --as-group | --as-uid | --cache-dir | --certificate-authority | --client-certificate | \
        --client-key | --cluster | --context | --kubeconfig | --kuberc | --namespace | -n | --password | \
        --request-timeout | --server | -s | --tls-server-name | --token | --user | --username)
        set -- "$@" "$flag"
        [ "$flag" != "${flag%%=*}" ] || value_follows=yes
        ;;
      --insecure-skip-tls-verify | -n?* | -s?*) set -- "$@" "$flag" ;;
    esac
  done

  types=$(kubectl api-resources --namespaced --verbs=list,delete --output=name "$@" | paste -s -d, -)
  [ "$types" ] || return 0
  # A controller can copy labels and annotations to what it makes, but that has an owner.
  # shellcheck disable=SC2016 # The variable is the template's own.
  template='{{range $object := .items}}{{if not .metadata.ownerReferences}}{{with .metadata.annotations}}
    {{- if index . "kubectl.kubernetes.io/last-applied-configuration"}}
    {{- if eq $object.apiVersion "v1"}}core/{{end}}{{$object.apiVersion}}/{{$object.kind}}{{"\n"}}
    {{- end}}{{end}}{{end}}{{end}}'
  # An account has applied nothing of a kind that it may not list.
  {
    kubectl get "$types" --namespace "$namespace" --selector "$selector" \
      --output "go-template=$template" "$@" 2>&1 >&3 | grep -v -e '(Forbidden)' -e '^Warning' >&2 || true
  } 3>&1
}

here=$(dirname -- "$0")
kustomization=$here/manifests has_overlay=
if [ -d "$here/overlay" ]; then kustomization=$here/overlay has_overlay=yes; fi
for flag; do
  case $flag in -k* | --kustomize | --kustomize=*) has_overlay=yes ;; esac
done

allowlist=$(
  {
    applied_kinds "$@"
    printf '%s\n' \
      apps/v1/Deployment \
      coordination.k8s.io/v1/Lease \
      core/v1/ConfigMap \
      core/v1/Service \
      core/v1/ServiceAccount \
      networking.k8s.io/v1/NetworkPolicy \
      policy/v1/PodDisruptionBudget \
      rbac.authorization.k8s.io/v1/Role \
      rbac.authorization.k8s.io/v1/RoleBinding
  } | sort -u | while IFS=/ read -r group version kind; do
    if printf '%s\n' "$pruned_kinds" | grep -q -x -F -e "$group/$kind"; then
      echo "--prune-allowlist=$group/$version/$kind"
    fi
  done
)

# The run that prunes skips every object without the node's labels, and an overlay may add such.
if [ "$has_overlay" ]; then
  kubectl apply --kustomize "$kustomization" --namespace "$namespace" "$@"
fi
# shellcheck disable=SC2086 # Each line of the list is one word.
exec kubectl apply --kustomize "$kustomization" --namespace "$namespace" \
  --prune --selector "$selector" $allowlist "$@"
