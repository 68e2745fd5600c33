#!/bin/sh
# Stands in for Gitea's three receive hooks, each of which starts all of Gitea. It does so only where that has work to do.
[ "${GITEA_INTERNAL_PUSH:-}" != true ] || exit 0
case ${0##*/}:${1:-} in
update:refs/pull/*) exit 1 ;;
update:*) exit 0 ;;
esac
GOGC=off exec gitea --config /tmp/gitea/app.ini hook "${0##*/}"
