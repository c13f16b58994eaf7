#!/usr/bin/env bash
# Installs the programs of the cluster tier, unless this version of the script has done so:
#   $POD_ROLES_TOOLS/cluster      Kubernetes, containerd, Vault and PostgreSQL
#   $POD_ROLES_TOOLS/debian-root  Debian's systemd, which stands in for NixOS's in node images
# Needs micromamba, and a Debian host with the packages of debian/cluster.txt.
set -euo pipefail

tools=${POD_ROLES_TOOLS:-$HOME/.cache/pod-roles}
conda_packages=(
  kubernetes-{client,node,server}"=1.34.3" etcd=3.4.16 coredns=1.8.4 cni-plugins=1.3.0 runc=1.4.1
  vault=2.0.1 postgresql=18.6 jq=1.8.2
)
# A Debian suite keeps only its newest build of a package, so these pins name a series.
containerd='containerd=2.*'
root_packages=(
  'systemd=257.*' base-files base-passwd bash busybox coreutils dash iptables
  libfile-slurp-perl libjson-perl mount util-linux
)

# apt SUITE ARGUMENT...: apt-get on the host's mirror, with lists and a cache of its own.
apt() {
  local state=$scratch/$1 mirror
  local options=(-qq -o APT::Sandbox::User=root -o "Dir::Etc::sourcelist=$state/sources.list"
    -o Dir::Etc::sourceparts=- -o "Dir::State::lists=$state/lists"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
  if [[ ! -d $state ]]; then
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" \
      >"$state/sources.list"
    apt-get "${options[@]}" update
  fi
  apt-get "${options[@]}" "${@:2}"
}

install_programs() {
  local verb=create
  [[ ! -d $tools/cluster/conda-meta ]] || verb=install
  micromamba "$verb" --yes --quiet --prefix "$tools/cluster" -c conda-forge "${conda_packages[@]}"

  # conda-forge has no containerd, and pods with a user namespace need version 2.
  (cd "$scratch" && apt forky download "$containerd" && dpkg -x containerd_*.deb containerd)
  install -t "$tools/cluster/bin" "$scratch"/containerd/usr/bin/*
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

scratch=$(mktemp -d "$tools/setup.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
install_programs
install_root
cp "$0" "$tools/cluster.installed"
