#!/usr/bin/env bash
# Runs every test that takes its store from storetest again, on PostgreSQL, and those that need it.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

mapfile -t packages < <(go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/\/storetest/ { print $1 }')
.ci/postgres.sh bash -ec 'go test -count=1 "$@"; go test -count=1 -tags integration -run Postgres ./internal/server' - "${packages[@]}"
