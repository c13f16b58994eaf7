#!/usr/bin/env bash
# Puts the last release into $POD_ROLES_TOOLS/release, from this repository's history: `source`
# holds its files and `programs` its pod-roles and pod-init. The suite `upgrade` starts from it.
set -euo pipefail
cd "$(dirname "$0")/../.."

commit=117f154
release=${POD_ROLES_TOOLS:-$HOME/.cache/pod-roles}/release
[[ $(cat "$release/commit" 2>/dev/null) != "$commit" ]] || exit 0
if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
  echo "This checkout lacks the commit $commit, so the suite \`upgrade\` will not run." >&2
  exit 0
fi

rm -rf "$release"
mkdir -p "$release"/{source,programs}
git archive "$commit" | tar -x -C "$release/source"
cargo build --quiet --locked --manifest-path "$release/source/Cargo.toml" \
  --target-dir "$release/target" -p pod-roles -p pod-init
cp "$release"/target/debug/pod-{roles,init} "$release/programs"
rm -rf "$release/target"
echo "$commit" >"$release/commit"
