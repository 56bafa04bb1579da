#!/bin/sh
# Runs an evidence-planner command as the systemd units would: same user, same variables.
set -eu
[ "$(id -un)" = evidence-planner ] || exec sudo -u evidence-planner -- "$0" "$@"
set -a
EVIDENCE_HOME=/var/lib/evidence-planner
EVIDENCE_CONFIG=/etc/evidence-planner/config.yaml
[ ! -e /etc/evidence-planner/environment ] || . /etc/evidence-planner/environment
exec /opt/evidence-planner/bin/evidence-planner "$@"
