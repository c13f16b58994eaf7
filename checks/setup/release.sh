#!/usr/bin/env bash
# Puts each earlier release into $POD_ROLES_TOOLS/releases/COMMIT, from this repository's history:
# `source` holds its files and `programs` its pod-roles and pod-init. Some drills start from them.
set -euo pipefail
cd "$(dirname "$0")/../.."

releases=${POD_ROLES_TOOLS:-$HOME/.cache/pod-roles}/releases
for commit in 117f154 6e101f9; do
  release=$releases/$commit
  [[ ! -d $release/programs ]] || continue
  if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "This checkout lacks the commit $commit, so the drills that start from it will not run." >&2
    continue
  fi
  rm -rf "$release"
  mkdir -p "$release"/{source,built}
  git archive "$commit" | tar -x --touch -C "$release/source"
  cargo build --quiet --locked --manifest-path "$release/source/Cargo.toml" \
    --target-dir "$releases/target" -p pod-roles -p pod-init
  cp "$releases"/target/debug/pod-{roles,init} "$release/built"
  mv "$release"/{built,programs}
done
rm -rf "$releases/target"
