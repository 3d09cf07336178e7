#!/usr/bin/env bash
# Runs every linter, at pinned versions, and names those that found something.
#
#   scripts/lint.sh [--format]
#
# clang-tidy reads build/compile_commands.json, so run scripts/test.sh first.
# With --format, it only rewrites the C++, CUDA and Python files in the project's format.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
leave_sudo "$@"

[[ $# -eq 0 || $* == --format ]] || fail "usage: scripts/lint.sh [--format]"

install_lint_tools
cd "$ROOT"
PATH=$VENV/bin:$PATH

CODE_FOLDERS=(app config cuda examples library pipeline stages tests)
mapfile -t sources < <(find "${CODE_FOLDERS[@]}" -name '*.cpp' -o -name '*.cu' | sort)
mapfile -t headers < <(find "${CODE_FOLDERS[@]}" -name '*.h' -o -name '*.cuh' -o -name '*.inl' | sort)
mapfile -t shell_scripts < <(find .ci/run docker packaging scripts "${CODE_FOLDERS[@]}" \
  -name '*.sh' -o -name '*.bash' -o -path .ci/run -o -path 'packaging/debian/p*' | sort)

if (($# > 0)); then
  clang-format -i "${sources[@]}" "${headers[@]}"
  exec ruff format
fi

failed=()

# check NAME COMMAND...
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

check clang-format clang-format --dry-run --Werror "${sources[@]}" "${headers[@]}"
check "ruff format" ruff format --check
check "ruff check" ruff check
check mypy mypy --strict python/src
check shellcheck shellcheck --external-sources "${shell_scripts[@]}"
check clang-tidy python scripts/tidy.py --jobs "$(build_jobs)" build "${sources[@]}"

((${#failed[@]} == 0)) || fail "findings from: ${failed[*]}"
say "No findings"
