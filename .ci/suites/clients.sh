#!/usr/bin/env bash
# Builds the wheel and the npm tarball, installs them outside the checkout, and tests them against a real server.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

client_tools

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$work"' EXIT
export PATH=$work:$PATH MEMMOAT_HOME=$work/state
export LANGSMITH_TRACING=false PYTHONDONTWRITEBYTECODE=1
go build -o "$work" ./cmd/memmoat
cp -r clients "$work"
cp bench/client.py "$work/clients/python/examples"
cp bench/client.mts "$work/clients/typescript/examples"
memmoat --json token create example >"$work/token.json"
memmoat server --listen 127.0.0.1:0 2>"$work/server.log" &
for _ in {1..200}; do
  url=$(grep -ohE 'http://127[0-9.:]+' "$MEMMOAT_HOME"/listeners/* 2>/dev/null) && break
  sleep 0.1
done
example() { MEMMOAT_TOKEN=$(node -p "require('$work/token.json').token") "$@" | grep -c 'gate_id='; }
export MEMMOAT_SERVER=$url

cd "$work/clients/python"
ruff check --quiet --no-cache
ruff format --quiet --no-cache --diff
mypy --cache-dir "$tools/clients-python/mypy" src examples
ruff check --quiet --no-cache "$root/internal/embed/testdata/reference.py"
mypy --cache-dir "$tools/clients-python/mypy" "$root/internal/embed/testdata/reference.py"
hatchling build --target wheel
pip install --quiet --disable-pip-version-check --no-deps --target "$work/site" dist/*.whl
rm -r src
export PYTHONPATH=$work/site
example python examples/sleeper.py
pytest --quiet -p no:cacheprovider tests

cd "$work/clients/typescript"
ln -sfn "$tools/clients-node/node_modules" "$work/node_modules"
oxlint --deny-warnings src test examples "$root/internal/ui/web"
npm pack --silent
mkdir "$work/app"
cp -r test examples "$work/app"
cd "$work/app"
echo '{}' >package.json
npm install --offline --no-audit --no-fund --silent ../clients/typescript/memmoat-*.tgz
tsc --noEmit --strict --skipLibCheck --module nodenext --types node examples/*.mts
example node examples/sleeper.mts
node --test test/*.test.mjs
