#!/usr/bin/env bash
# Unpacks into $POD_ROLES_TOOLS/debian-programs the programs of Debian that stand in for nixpkgs'
# in the cluster tier, unless this version of the script has done so. No script of a package runs.
# `programs.sh apps` makes debian-apps, which also has the applications of the tier `apps`.
set -euo pipefail

tools=${POD_ROLES_TOOLS:-$HOME/.cache/pod-roles}
# A Debian suite keeps only its newest build of a package, so these pins name a series.
packages=(
  bash coreutils diffutils findutils gawk grep patchelf perl sed util-linux # to build with
  age jq logrotate media-types netbase smartmontools tar
  nginx php8.4-fpm php8.4-pgsql postgresql-17 redis-server
)
name=${1:-programs}
[[ $name != apps ]] || packages+=(
  libgnutls30t64 libnginx-mod-http-headers-more-filter libstdc++6 miniflux python3.13
  hostname mariadb-{client,server}-core pgbouncer restic restic-rest-server
  php8.4-{cli,intl,mbstring,xml} roundcube-core roundcube-pgsql
)

mkdir -p "$tools"
exec 9>"$tools/$name.lock"
flock 9
cmp --silent "$0" "$tools/$name.installed" && exit

# shellcheck source=checks/setup/private-apt.sh
source "$(dirname "$0")/private-apt.sh"
root=$scratch/root
apt trixie install --yes --download-only --no-install-recommends "${packages[@]}"
# Only PostgreSQL's compiler of queries needs these, and they are half of the whole.
rm -f "$scratch"/trixie/archives/lib{llvm,z3}*.deb
for package in "$scratch"/trixie/archives/*.deb; do
  dpkg -x "$package" "$root"
done
# Debian has no sops.
micromamba create --yes --quiet --prefix "$scratch/sops" -c conda-forge go-sops=3.12.2
cp "$scratch/sops/bin/sops" "$root/usr/bin"
if [[ $name == apps ]]; then
  # An older PostgreSQL to upgrade from, with the two libraries that it has another version of.
  (cd "$scratch" && apt bookworm download postgresql{,-client}-15 libicu72 libldap-2.5-0)
  for package in "$scratch"/*.deb; do
    dpkg -x "$package" "$root"
  done
  # Debian has no pretalx. Its makers publish it for Python, and pip needs a Python that runs here.
  micromamba create --yes --quiet --prefix "$scratch/python" -c conda-forge python=3.13 pip
  "$scratch/python/bin/pip" install --quiet --root-user-action=ignore --target "$root/opt/pretalx" \
    'pretalx[postgres,redis]==2026.1.2' gunicorn 'psycopg[binary]'
fi
rm -rf "$root"/usr/share/{doc,i18n,info,locale,man} "$root"/usr/lib/*/gconv \
  "$root"/usr/lib/postgresql/*/lib/{bitcode,llvmjit*} "$tools/debian-$name"
mv "$root" "$tools/debian-$name"
cp "$0" "$tools/$name.installed"
