# shellcheck shell=bash
# Answers a test script's `journalctl` from the logs of the containers, which `pod_machine.py` has just
# put into a file. It knows the filters by unit, by tag and by pattern, and passes over other flags.
set -eu
containers=() pattern=
while (($#)); do
  case $1 in
  --unit | -u | -[a-z]u | -[a-z][a-z]u) containers+=("$2") && shift ;;
  --unit=* | _SYSTEMD_UNIT=*) containers+=("${1#*=}") ;;
  --grep | -g | --identifier | -t) pattern=$2 && shift ;;
  --grep=* | --identifier=*) pattern=${1#*=} ;;
  esac
  shift
done
names=$(printf '%s\n' "${containers[@]:-*}" |
  sed -E 's/[.]service$//; s/[^[:alnum:]*]/-/g; s/[*]/[^]]*/g' | paste -sd '|')
sed -nE "s#^\[pod/[^/]*/(${names,,})\] ##p" /run/test-console/journal | grep -iP -- "$pattern" ||
  [[ -z $pattern ]]
