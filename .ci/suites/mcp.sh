#!/usr/bin/env bash
# Runs the proxy between the official MCP clients and servers, and under the conformance suite.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

npm_packages mcp-node --ignore-scripts @modelcontextprotocol/{conformance@0.2.0-alpha.12,sdk@1.32.3} \
  @modelcontextprotocol/server-{everything,filesystem,memory}@2026.8.31 typescript@7.1.2 @types/node@26.6.13 oxlint@1.101.0
git_for_mcp_server
pip_packages mcp-python mcp==2.4.1 mcp-server-git==2026.10.19 mypy==2.5.0 ruff==0.17.9
export PATH=$tools/mcp-node/node_modules/.bin:$tools/mcp-python/bin:$PATH

cd e2e/mcp
ln -sfn "$tools/mcp-node/node_modules" node_modules
tsc --noEmit --strict --skipLibCheck --module nodenext --types node client.mts
oxlint --deny-warnings client.mts
mypy --strict --cache-dir "$tools/mcp-python/mypy" client.py
ruff check --quiet --no-cache client.py
go test -count=1 -tags integration .
