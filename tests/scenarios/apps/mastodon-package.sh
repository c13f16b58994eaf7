# shellcheck shell=busybox disable=SC2016,SC2154
# Builds a stand-in for Mastodon. Its schema loads once the table `go` exists in `postgres`.
set -eu
mkdir -p "$out/bin" "$out/db/migrate"
cd "$out"
touch db/migrate/20200101000000_old.rb db/migrate/20260101000000_new.rb

program() {
  printf '#!/bin/sh -e\n%s\n' "$2" >"$1"
  chmod +x "$1"
}
for daemon in bin/puma bin/sidekiq run-streaming.sh; do
  program "$daemon" 'exec sleep infinity'
done
program bin/bundle true
program bin/rails '
[ "$1" = db:schema:load ] || exit 0
psql -c "create table schema_migrations as select text '\''20200101000000'\'' as version"
until psql -d postgres -c "select '\''go'\''::regclass"; do sleep 1; done
psql -c "insert into schema_migrations values (20260101000000)"'
