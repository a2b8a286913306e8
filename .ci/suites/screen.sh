#!/usr/bin/env bash
# What the person sees: the dashboard in Chromium, and the desktop dialog.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

apt_packages chromium fonts-dejavu-core zenity xvfb xauth xdotool
# By default the server restarts whenever it has no client, and refuses the next one meanwhile.
xvfb-run --auto-servernum --server-args='-noreset -screen 0 1280x800x24' go test -count=1 -tags integration ./internal/ui ./internal/desktop "$@"
