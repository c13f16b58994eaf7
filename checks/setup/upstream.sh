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
    colorama ipython junit-xml ptpython pydantic remote-pdb requests
fi

"$(dirname "$0")/programs.sh"
mkdir -p "$root/lists"
mapfile -t packages < <(tail -n +2 "$table" | cut -f2 | tr ' ' '\n' | grep -v = | sort -u |
  grep -vxFf <(ls "$root/lists"))
if ((${#packages[@]})); then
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
fi

# Debian has no sops.
cp "$tools/debian-programs/usr/bin/sops" "$root/usr/bin"

# Only /usr is mounted for the programs, so it also holds what the packages have in /etc.
mkdir -p "$root/usr/debian"
cp -aT "$root/etc" "$root/usr/debian/etc"
find "$root/usr" -lname '/etc/*' -printf '/usr/debian%l\0%p\0' | xargs -0rn2 ln -sfT
cat "$root"/usr/share/ca-certificates/mozilla/*.crt >"$root/usr/debian/ca-bundle.crt"
# nixpkgs compiles nginx to keep its temporary files in /tmp.
LC_ALL=C sed -i 's|/var/lib/nginx/|/tmp/nginx_tmp_|g' "$root/usr/sbin/nginx"
# A script of Debian would choose these.
for library in blas/libblas.so.3 lapack/liblapack.so.3; do
  ln -sf "$library" "$root/usr/lib/x86_64-linux-gnu"
done
# nixpkgs gives each script the path of its interpreter.
sed -i '1s|/usr/bin/env python3|/usr/bin/python3|' "$root/usr/bin/tuptime"
# Stubs for the extensions of PostgreSQL that the machines of the surveys create.
for extension in postgis vchord vector; do
  echo "default_version = '1'" >"$root/usr/share/postgresql/17/extension/$extension.control"
  touch "$root/usr/share/postgresql/17/extension/$extension--1.sql"
done
ln -sf auth_delay.so "$root/usr/lib/postgresql/17/lib/vchord.so"
