#!/usr/bin/env bash
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

npm_packages flow-servers @modelcontextprotocol/server-filesystem@2026.8.31
git_for_mcp_server
pip_packages flow-git mcp-server-git==2026.10.19
PATH=$tools/flow-servers/node_modules/.bin:$tools/flow-git/bin:$PATH go test -count=1 -tags integration -run CodingTask ./e2e/flow
go test -count=1 -tags integration -run Bash ./internal/shell -rapid.checks 1000
