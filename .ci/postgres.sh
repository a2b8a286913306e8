#!/usr/bin/env bash
# Runs a command with a throw-away PostgreSQL, reachable only by a Unix socket:
#   .ci/postgres.sh go test ./internal/store/...
# PostgreSQL refuses to run as root, and another user cannot enter root's home.
((EUID)) || export MEMMOAT_CI_TOOLS=/var/tmp/memmoat-ci
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/lib.sh"
conda postgres postgresql=18 pgvector

cluster=$(mktemp -d /tmp/memmoat-postgres.XXXXXX)
as=()
if ((EUID == 0)); then
  chown nobody "$cluster"
  as=(setpriv --reuid=nobody --regid=nogroup --clear-groups env --chdir="$cluster")
fi
control=("${as[@]}" "$tools/postgres/bin/pg_ctl" --pgdata="$cluster/data" --log="$cluster/log" --silent --wait)
trap '"${control[@]}" stop --mode=immediate; rm -rf "$cluster"' EXIT

"${as[@]}" initdb --pgdata="$cluster/data" --username=postgres --auth=trust --encoding=UTF8 --locale=C --no-sync \
  --set max_connections=400 --set listen_addresses= --set unix_socket_directories="$cluster" >/dev/null
"${control[@]}" start
psql --quiet --host="$cluster" --username=postgres --command='CREATE ROLE memmoat LOGIN' --command='CREATE DATABASE memmoat OWNER memmoat' \
  --command='\connect memmoat' --command='CREATE EXTENSION vector'

export MEMMOAT_TEST_DATABASE="postgres:///memmoat?host=$cluster&user=memmoat"
export MEMMOAT_TEST_CRASH="${control[*]} restart --mode=immediate"
"$@"
