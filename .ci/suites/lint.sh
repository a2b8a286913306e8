#!/usr/bin/env bash
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

conda lint golangci-lint=2.12.2
golangci-lint run ./...
