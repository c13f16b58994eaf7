#!/usr/bin/bash
# Stands in for a program that cannot be had. It succeeds, and as the main process of a daemon it stays.
if [[ ${SYSTEMD_EXEC_PID-} == "$$" && -e /bin/pod-init ]]; then
  /usr/bin/sleep 0.2
  state=$(/bin/systemctl show '*.service' --value --property InvocationID,MainPID,Type)
  if [[ $state == *"$INVOCATION_ID"$'\n'"$$"$'\n'@(simple|exec|notify)* ]]; then
    echo "a stub is the daemon: $0"
    [[ -z ${NOTIFY_SOCKET-} ]] || /bin/systemd-notify --ready
    exec /usr/bin/sleep infinity
  fi
fi
