#!/usr/bin/env bash
# What the person sees: the dashboard in Chromium, and the desktop dialog.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

apt_packages chromium fonts-dejavu-core zenity xvfb xauth xdotool
xvfb-run --auto-servernum go test -count=1 -tags integration ./internal/ui ./internal/desktop "$@"
