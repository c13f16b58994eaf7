#!/usr/bin/env bash
# prepare-openbao.sh AUTH_PATH: lets the pods of this machine's cluster log in at BAO_ADDR, and
# mounts the engines kv/ (version 2), pki/ (its role `internal` signs any name) and database/.
set -euo pipefail

bao() { command "${BAO:-bao}" "$@"; }

# The pods' tokens are not for the API server, so the server reviews them with one of its own.
kubectl create serviceaccount openbao --namespace kube-system
kubectl create clusterrolebinding openbao --clusterrole system:auth-delegator \
  --serviceaccount kube-system:openbao
reviewer=$(kubectl create token openbao --namespace kube-system --duration 24h)
authority=$(kubectl config view --flatten --minify \
  --output 'jsonpath={.clusters[0].cluster.certificate-authority-data}' | base64 --decode)

bao auth enable -path "$1" kubernetes
bao write "auth/$1/config" kubernetes_host=https://127.0.0.1:6443 \
  "kubernetes_ca_cert=$authority" "token_reviewer_jwt=$reviewer"

bao secrets enable -path kv -version 2 kv
bao secrets enable database
bao secrets enable -max-lease-ttl 8760h pki
bao write -field serial_number pki/root/generate/internal common_name=test-ca ttl=8760h
bao write pki/roles/internal allow_any_name=true enforce_hostnames=false ttl=24h
