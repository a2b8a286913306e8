#!/usr/bin/env bash
# The real embedding model: against sentence-transformers' vectors, and in recall.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

# One package at a time, so that the model is downloaded once.
MEMMOAT_TEST_MODELS=$tools/models go test -p 1 -tags integration ./internal/embed ./internal/core
