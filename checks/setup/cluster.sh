#!/usr/bin/env bash
# Installs the programs of the cluster tier, unless this version of the script has done so:
#   $POD_ROLES_TOOLS/cluster      Kubernetes, containerd, Vault and PostgreSQL
#   $POD_ROLES_TOOLS/debian-root  Debian's systemd, which stands in for NixOS's in node images
# Needs micromamba, and a Debian host with the packages of debian/cluster.txt.
set -euo pipefail

tools=${POD_ROLES_TOOLS:-$HOME/.cache/pod-roles}
conda_packages=(
  kubernetes-{client,node,server}"=1.34.3" etcd=3.4.16 coredns=1.8.4 cni-plugins=1.3.0
  vault=2.0.1 postgresql=18.6 jq=1.8.2
)
# A Debian suite keeps only its newest build of a package, so these pins name a series.
containerd='containerd=2.*'
root_packages=(
  'systemd=257.*' base-files base-passwd bash coreutils dash dbus mount util-linux
  libbpf1 # for SocketBindDeny=
  libfile-slurp-perl libjson-perl # for NixOS's script that makes the users
  curl jq ldap-utils postgresql-client slapd # for the suites of the applications
)

install_programs() {
  local verb=create
  [[ ! -d $tools/cluster/conda-meta ]] || verb=install
  micromamba "$verb" --yes --quiet --prefix "$tools/cluster" -c conda-forge "${conda_packages[@]}"

  # conda-forge has no containerd, and Debian has version 2 only in forky.
  (cd "$scratch" && apt forky download "$containerd" && dpkg -x containerd_*.deb containerd)
  install -t "$tools/cluster/bin" "$scratch"/containerd/usr/bin/*
}

# With runc, the probes of many containers would keep two cores busy. The crun of conda-forge cannot
# filter devices, and that of the host's suite is too old, so this one gets the libraries of its own.
install_crun() {
  local root=$tools/cluster/crun package
  local libraries=$root/usr/lib/x86_64-linux-gnu
  apt trixie install --yes --download-only --no-install-recommends crun
  for package in "$scratch"/trixie/archives/*.deb; do
    dpkg -x "$package" "$root"
    rm "$package"
  done
  patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$libraries" \
    "$root/usr/bin/crun"
}

# The packages are only unpacked: none of their scripts runs.
install_root() {
  local root=$scratch/root package
  apt trixie install --yes --download-only --no-install-recommends "${root_packages[@]}"
  for package in "$scratch"/trixie/archives/*.deb; do
    dpkg -x "$package" "$root"
  done
  rm -rf "$root"/usr/share/{doc,info,locale,man} "$root"/usr/lib/*/gconv "$tools/debian-root"
  mv "$root" "$tools/debian-root"
}

mkdir -p "$tools"
exec 9>"$tools/cluster.lock"
flock 9
cmp --silent "$0" "$tools/cluster.installed" && exit

# shellcheck source=checks/setup/private-apt.sh
source "$(dirname "$0")/private-apt.sh"
install_programs
install_crun
install_root
cp "$0" "$tools/cluster.installed"
