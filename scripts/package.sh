#!/usr/bin/env bash
# Installs what is missing, builds skysift, and makes build/skysift_VERSION_ARCHITECTURE.deb for this distribution.
#
#   scripts/package.sh [-DCMAKE_OPTION=VALUE...]
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
leave_sudo "$@"

install_build_packages
build release skysift "$@"
cpack --config "$ROOT/build/CPackConfig.cmake" -B "$ROOT/build" >&2
