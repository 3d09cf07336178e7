#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test.
#
#   scripts/test.sh [release|address|thread] [-DCMAKE_OPTION=VALUE...]
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
leave_sudo "$@"

preset=release
if [[ $# -gt 0 && $1 != -D* ]]; then
  preset=$1
  shift
fi
case $preset in
  release | address | thread) ;;
  *) fail "usage: scripts/test.sh [release|address|thread] [-DCMAKE_OPTION=VALUE...]" ;;
esac
folder=$(build_folder "$preset")

install_test_packages
install_python_packages test
install_mediamtx
build "$preset" all -DSKYSIFT_TESTS=ON "$@"

cd "$ROOT"
export TSAN_OPTIONS="suppressions=$ROOT/tests/thread_sanitizer.supp ${TSAN_OPTIONS:-}"
say "Running the C++ tests"
ctest --test-dir "$folder" --output-on-failure --no-tests=error
say "Running the end-to-end tests"
SKYSIFT_BIN=$folder/bin/skysift "$VENV/bin/pytest" tests/end_to_end
