#!/usr/bin/env bash
# Builds and vets all six targets with GoReleaser, then uses the packages outside the checkout.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

conda goreleaser goreleaser=2.11.2
npm_packages packages @modelcontextprotocol/server-filesystem@2026.8.31
pip_packages pre-commit pre-commit==4.7.0

# Targets that cannot run here are compiled without optimisation, in half the time.
mkdir -p "$tools/cross"
cat >"$tools/cross/go" <<SHIM
#!/bin/sh
if [ -n "\$GOOS" ] && [ "\$GOOS/\$GOARCH" != "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" ]; then
  export GOFLAGS="$(go env GOFLAGS) '-gcflags=all=-N -l -dwarf=false'"
fi
exec "$(command -v go)" "\$@"
SHIM
chmod +x "$tools/cross/go"

(
  export PATH=$tools/cross:$PATH CGO_ENABLED=0 GOGC=800
  goreleaser release --snapshot --clean --parallelism 1
  for os in linux darwin windows; do
    for arch in amd64 arm64; do
      echo "vet $os/$arch"
      GOOS=$os GOARCH=$arch go vet ./...
    done
  done
)

go mod graph >/dev/null # fetches the go.mod files that a module which uses this one must read
MEMMOAT_TEST_SERVER=$tools/packages/node_modules/.bin/mcp-server-filesystem \
  MEMMOAT_TEST_PRE_COMMIT=$tools/pre-commit/bin/pre-commit \
  go test -tags integration -count 1 ./e2e/packages
