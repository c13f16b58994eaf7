#!/usr/bin/env bash
# deploy.sh BUNDLE [--only-images]: puts the node of a `bundle.nix` on the one-node cluster of this
# machine. The images go straight to containerd. All else is what an operator runs.
set -euo pipefail

bundle=$1
plan=$(jq -r .plan "$bundle")
deployment=$(jq -r .deployment "$bundle")
namespace=$(jq -r .k8s.namespace "$plan")

jq -r '.images | to_entries[] | "\(.key) \(.value)"' "$bundle" | while read -r pod layout; do
  reference=$(jq -r --arg pod "$pod" '(.roles[$pod] // .).image' "$plan")
  # Nodes of one name may be imported at the same time, so the layout's `latest` gets its own.
  staging=localhost/${reference##*:}
  tar -C "$layout" -c . | ctr --namespace k8s.io images import --local --base-name "$staging" -
  ctr --namespace k8s.io images tag --force "$staging:latest" "$reference"
done
[[ ${2:-} != --only-images ]] || exit 0

kubectl create namespace "$namespace" --dry-run=client --output yaml | kubectl apply -f -
[[ ! -e $deployment/openbao/load.sh ]] || sh "$deployment/openbao/load.sh"
sh "$deployment/apply.sh"
