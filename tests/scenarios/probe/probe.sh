#!/bin/sh
# All programs of the probe nodes, for busybox: probe.sh BIN_DIRECTORY PROGRAM
set -eu
PATH=$1
state=/var/lib/probe

idle() { while :; do sleep 3600; done; }

# serve DIRECTORY: its files at port 8080, and metrics that name the pod at port 9100.
serve() {
  mkdir -p "$1/metrics"
  hostname >"$1/pod"
  echo "probe_info{pod=\"$(hostname)\"} 1" >"$1/metrics/stats"
  httpd -f -p 9100 -h "$1/metrics" &
  httpd -f -p 8080 -h "$1"
}

case $2 in
idle) idle ;;
mark) touch "/run/probe-$3" ;;
tools) ln -sfn "$PATH" /run/busybox ;;
web) serve $state/www ;;
worker)
  # The main pod holds the order to crash, so that it outlasts the worker's container.
  if wget -q -O /dev/null http://probe:8080/crash 2>/dev/null; then exit 1; fi
  serve /run/worker
  ;;
writer)
  # Records each of its runs, and does not stop while the file `hold` exists.
  stop() {
    # systemd signals the rest of the unit next, and `set -e` would end this with its `sleep`.
    trap '' TERM
    while [ -e $state/hold ]; do sleep 0.2; done
    echo "stop $INVOCATION_ID" >>$state/ledger
    exit
  }
  trap stop TERM
  echo "start $INVOCATION_ID" >>$state/ledger
  idle &
  wait
  ;;
service)
  # Like a real service, it reads its secrets once.
  rm -rf $state/www
  mkdir -p $state/www/secrets
  cp /run/secrets/* $state/www/secrets || true
  printf %s "${GREETING:-}" >$state/www/greeting
  serve $state/www
  ;;
companion)
  mkdir -p $state
  wget -q -O $state/answer http://127.0.0.1:8080/pod
  cat $state/answer /run/secrets/plain >$state/companion
  ;;
esac
