# shellcheck shell=bash
# Returns once the database has the newest migration of this Mastodon. They run in order.
files=("$MIGRATIONS"/[0-9]*_*.rb)
newest=${files[-1]##*/}
version=${newest%%_*}

until [[ $(PGPASSWORD=$(<"$PASSWORD_FILE") psql --no-psqlrc --no-password --tuples-only --no-align \
  --command "select 1 from schema_migrations where version = '$version'") == 1 ]]; do
  echo "waiting for the main pod to run the migration $newest"
  sleep 5
done
