#!/bin/sh
# Applies the manifests, and deletes the objects of this node that they no longer hold.
# It deletes only kinds that hold no data, and brings back the data of a claim that has left the
# manifests. Arguments go to kubectl, as in --dry-run=server.
#
# A kustomization of your own in overlay/, beside this file, is applied in place of manifests/.
# For one in another place, pass --kustomize DIRECTORY.
set -eu
namespace='' selector='' pruned_kinds='' layout='' ledger='' claims=''

# Calls a function with those of the further arguments that say how to reach the cluster.
with_connection() {
  function=$1 value_follows=
  shift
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
  "$function" "$@"
}

# Prints the kind of each object that an earlier apply made for this node. Asking the cluster finds
# a kind that the manifests no longer have, and never names one whose definition is absent.
# shellcheck disable=SC2329 # with_connection calls it.
applied_kinds() {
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

# Starts the Jobs for each claim that has left the manifests and may still hold data. They end at once
# if no unit needs that data.
# shellcheck disable=SC2329 # with_connection calls it.
bring_data_back() {
  set -- --namespace "$namespace" "$@"
  jobs=$(kubectl get configmap "$layout" --ignore-not-found --output 'jsonpath={.data.jobs}' "$@")
  [ "$jobs" ] || return 0
  vacant=$(kubectl get configmap "$ledger" --output 'jsonpath={.data.vacant}' "$@")
  template='{range .items[*]}{.metadata.name}:{.metadata.annotations.pod-roles/owner}:{.metadata.annotations.pod-roles/path}{"\n"}{end}'
  found=$(kubectl get persistentvolumeclaims --selector "$selector" --output "jsonpath=$template" "$@")
  printf '%s\n' "$found" | while IFS=: read -r claim owner path; do
    case $path in /*) ;; *) continue ;; esac
    case " $claims $vacant " in *" $claim "*) continue ;; esac
    # If the Jobs run as the claim's owner and that is not known, the pod that waits names it.
    case $owner in '' | 0 | *[!0-9]*) case $jobs in *@OWNER@*) continue ;; esac ;; esac
    printf '%s\n' "$jobs" | sed -e "s/@CLAIM@/$claim/g" -e "s/@OWNER@/$owner/g" | kubectl create --filename - "$@"
  done
}

here=$(dirname -- "$0")
kustomization=$here/manifests has_overlay='' is_dry_run=
if [ -d "$here/overlay" ]; then kustomization=$here/overlay has_overlay=yes; fi
for flag; do
  case $flag in
    -k* | --kustomize | --kustomize=*) has_overlay=yes ;;
    --dry-run=none) is_dry_run= ;;
    --dry-run*) is_dry_run=yes ;;
  esac
done

allowlist=$(
  {
    with_connection applied_kinds "$@"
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
kubectl apply --kustomize "$kustomization" --namespace "$namespace" \
  --prune --selector "$selector" $allowlist "$@"
[ "$is_dry_run" ] || with_connection bring_data_back "$@"
