#!/usr/bin/env bash
# nix.sh PREFIX: unpacks the Nix of Debian unstable, with its libraries, into PREFIX. Debian 12's
# own is too old for nixpkgs. The prefix is written into the binary, and cannot be moved.
set -euo pipefail
# shellcheck source=checks/setup/private-apt.sh
source "$(dirname "$0")/private-apt.sh"

prefix=$(realpath -m "${1:?usage: nix.sh PREFIX}")
root=$prefix/root
mkdir -p "$root" "$prefix/bin"
apt sid install --download-only --no-install-recommends nix-bin patchelf
for package in "$scratch"/sid/archives/*.deb; do dpkg-deb -x "$package" "$root"; done

# Debian's Nix looks for the sandbox's shell at /usr/bin/bash-static.
cat >"$prefix/nix.conf" <<CONF
experimental-features = nix-command flakes
substituters =
flake-registry =
build-users-group =
sandbox = true
sandbox-fallback = false
sandbox-paths = /bin/sh=$root/usr/bin/bash-static
CONF

# A wrapper around the loader would not do, since Nix runs /proc/self/exe as its build hook.
# DT_RPATH also covers indirect libraries, and does not reach the programs that Nix starts.
libraries=$root/usr/lib/$(uname -m)-linux-gnu
loader=$(echo "$libraries"/ld-linux-*.so.*)
"$loader" --library-path "$libraries" "$root/usr/bin/patchelf" --set-interpreter "$loader" \
  --force-rpath --set-rpath "$libraries" --output "$prefix/bin/nix.new" "$root/usr/bin/nix"
for name in nix-{build,hash,instantiate,store}; do ln -sf nix "$prefix/bin/$name"; done
mv "$prefix/bin/nix.new" "$prefix/bin/nix"
