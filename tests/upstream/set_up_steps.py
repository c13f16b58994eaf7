"""The test script for a machine of the surveys: each step before a daemon runs to its end."""

import re

machine = globals()["machine"]
machine.wait_until_succeeds("systemctl list-jobs | grep 'No jobs'", timeout=90)
log = machine.succeed("journalctl")
assert "pod-init: test-console.service has started" in log
# The stub of a daemon that forks ends at once, and so reaches its start limit.
failures = re.findall(r"pod-init: (.* (?:cannot|has failed: (?!start-limit)).*)", log)
assert not failures, failures
