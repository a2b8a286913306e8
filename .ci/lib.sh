# Shared by .ci/run and the suites. Tools are installed once, outside the tree.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${MEMMOAT_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/memmoat-ci}
mkdir -p "$tools"
cd "$root"
export MEMMOAT_DESKTOP=off DO_NOT_TRACK=1 CGO_ENABLED=0

# once NAME COMMAND... runs an install step unless it has already succeeded with these arguments.
once() {
  local done=$tools/$1.done
  shift
  [[ -e $done && $(<"$done") == "$*" ]] || { "$@" && echo "$*" >"$done"; }
}

# conda NAME PACKAGE... installs from conda-forge into $tools/NAME and puts it on PATH.
conda() {
  local name=$1
  shift
  once "$name" micromamba create --yes --quiet --prefix "$tools/$name" --channel conda-forge "$@"
  export PATH=$tools/$name/bin:$PATH
}

# npm_packages NAME PACKAGE... installs into $tools/NAME/node_modules.
npm_packages() {
  local name=$1
  shift
  once "$name" npm install --prefix "$tools/$name" --no-audit --no-fund --loglevel error "$@"
}

# pip_packages NAME PACKAGE... installs into the virtual environment $tools/NAME.
pip_packages() {
  local name=$1
  shift
  [[ -x $tools/$name/bin/pip ]] || python3 -m venv "$tools/$name"
  once "$name" "$tools/$name/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# apt_packages PACKAGE... installs those of Debian's packages that are missing.
apt_packages() {
  dpkg --status "$@" >/dev/null 2>&1 || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null; }
}

# git_for_mcp_server puts a git on PATH that is new enough for mcp-server-git's library.
git_for_mcp_server() { conda git 'git>=2.42'; }

# client_tools installs what builds and runs the Python and TypeScript clients, and puts it on PATH.
client_tools() {
  pip_packages clients-python langgraph==1.3.7 httpx==0.29.0 pytest==9.2.0 hatchling==1.33.0 mypy==2.5.0 ruff==0.17.9
  # shellcheck disable=SC2046 # one word for each package
  npm_packages clients-node $(node -p 'Object.entries(require("./clients/typescript/package.json").devDependencies).map((d) => d.join("@")).join(" ")')
  export PATH=$tools/clients-python/bin:$tools/clients-node/node_modules/.bin:$PATH
}
