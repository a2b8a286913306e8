#!/usr/bin/env bash
# The real agent CLIs behind the hooks, and the sandbox.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

npm_packages clients @anthropic-ai/claude-code@2.1.361 @openai/codex@0.183.0 @google/gemini-cli@0.72.0
conda bwrap bubblewrap
apt_packages curl
PATH=$tools/clients/node_modules/.bin:$PATH go test -count=1 -tags integration ./e2e/agents "$@"
