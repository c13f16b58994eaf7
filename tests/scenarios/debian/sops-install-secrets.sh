# shellcheck shell=bash
# Stands in for sops-nix's program of this name, which Debian lacks: sops-install-secrets MANIFEST.
# It decrypts with the real sops, and knows secrets and templates in YAML files with age.
set -euo pipefail
[[ $1 != -check-mode=* ]] || exit 0
manifest=$1

setting() { jq --raw-output "$1" "$manifest"; }

# place ENTRY: writes standard input to the file of a secret or of a template.
place() {
  local file owner
  file=$generation/$(setting "$1.path | ltrimstr(\"$link/\")")
  owner=$(setting "$1 | \"\(.owner // .uid):\(.group // .gid)\"")
  mkdir -p "${file%/*}"
  install -m "$(setting "$1.mode")" /dev/stdin "$file"
  [[ $EUID != 0 ]] || chown "$owner" "$file"
}

SOPS_AGE_KEY_FILE=$(setting .ageKeyFile)
export SOPS_AGE_KEY_FILE
link=$(setting .symlinkPath)
generation=$(setting .secretsMountPoint)/$(date +%s%N)

for secret in $(setting '.secrets | keys[] | ".secrets[\(.)]"'); do
  sops decrypt --input-type yaml --extract "[\"$(setting "$secret.key")\"]" \
    "$(setting "$secret.sopsFile")" | place "$secret"
done
for template in $(setting '.templates | keys[] | ".templates[\(.)]"'); do
  text=$(setting "$template.content")
  for name in $(setting '.placeholderBySecretName | keys[]'); do
    text=${text//"$(setting ".placeholderBySecretName[\"$name\"]")"/"$(<"$generation/$name")"}
  done
  printf '%s\n' "$text" | place "$template"
done
ln -sfn "$generation" "$link"
