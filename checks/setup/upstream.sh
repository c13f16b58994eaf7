#!/usr/bin/env bash
# Unpacks into $POD_ROLES_TOOLS/debian-upstream the packages of tests/upstream/packages.tsv, and lists
# the files of each in its directory `lists`. No script of a package runs. Also installs a Python with
# the libraries of nixpkgs' test driver.
set -euo pipefail

tools=${POD_ROLES_TOOLS:-$HOME/.cache/pod-roles}
table=$(dirname "$0")/../../tests/upstream/packages.tsv
root=$tools/debian-upstream

if [[ ! -x $tools/driver/bin/python ]]; then
  micromamba create --yes --quiet --prefix "$tools/driver" -c conda-forge python=3.13 pip
  "$tools/driver/bin/pip" install --quiet --root-user-action=ignore \
    colorama ipython junit-xml ptpython pydantic remote-pdb
fi

mkdir -p "$root/lists"
mapfile -t packages < <(tail -n +2 "$table" | cut -f2 | tr ' ' '\n' | grep -v = | sort -u |
  grep -vxFf <(ls "$root/lists"))
((${#packages[@]})) || exit 0

# shellcheck source=checks/setup/private-apt.sh
source "$(dirname "$0")/private-apt.sh"
apt trixie install --yes --download-only --no-install-recommends "${packages[@]}"
# Only PostgreSQL's compiler of queries needs these, and they are large.
rm -f "$scratch"/trixie/archives/lib{llvm,z3}*.deb
for package in "$scratch"/trixie/archives/*.deb; do
  list=$root/lists/$(dpkg-deb --field "$package" Package)
  [[ ! -e $list ]] || continue
  dpkg-deb --vextract "$package" "$root" >"$scratch/list"
  mv "$scratch/list" "$list"
done
# Only /usr is mounted for the programs, so it also holds what the packages have in /etc.
mkdir -p "$root/usr/debian"
cp -aT "$root/etc" "$root/usr/debian/etc"
