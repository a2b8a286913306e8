#!/usr/bin/env bash
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

# It must be built by the Go that it checks. Unoptimised, it builds and runs sooner in all.
once lint env GOBIN="$tools/lint" GOGC=400 go install -gcflags='all=-N -l -dwarf=false' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
"$tools/lint/golangci-lint" run ./...
