#!/usr/bin/env bash
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

go test ./internal/memory -run '^TestKilledWritersLoseNothing$' -kill-rounds 200
