# shellcheck shell=bash
# Sourced: downloads from other Debian suites, leaving the host's apt state alone.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# apt SUITE ARGUMENT...: apt-get on the host's mirror. Nothing counts as installed, and downloads
# go to $scratch/SUITE/archives.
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
