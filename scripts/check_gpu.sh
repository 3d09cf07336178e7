#!/usr/bin/env bash
# Every check that needs a GPU: the conformance suite, the end-to-end tests, compute-sanitizer.
#
# It builds nothing: run scripts/test.sh first, or set
#   SKYSIFT_BIN_DIR   to a folder with programs that were built elsewhere.
#   SKYSIFT_CHECKS    picks among: conformance end_to_end sanitizer
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

bin=$(realpath "${SKYSIFT_BIN_DIR:-$ROOT/build/bin}")
python=$VENV/bin/python
[[ -x $python ]] || python=python3
export SKYSIFT_REQUIRE_GPU=1 SKYSIFT_BIN=$bin/skysift

conformance() {
  "$bin/skysift_conformance" --gtest_filter='*cuda*' --gtest_brief=1
}

end_to_end() {
  # These run on the CPU alone, and import packages that a GPU host may lack.
  local ignored=(--ignore=tests/end_to_end/test_{http,preview,video_tracks}.py)
  (cd "$ROOT" && "$python" -m pytest --quiet -k cuda "${ignored[@]}" tests/end_to_end)
}

sanitizer() {
  local stage sanitize=(compute-sanitizer --error-exitcode 1) suite=("$bin/skysift_conformance" --gtest_brief=1)
  "${sanitize[@]}" --tool memcheck "${suite[@]}" --gtest_filter='*cuda*'
  "${sanitize[@]}" --tool synccheck "${suite[@]}" --gtest_filter='*cuda*'
  # This tool is a hundred times slower, so it gets a few launches of each kernel.
  for stage in Sift Resize Octaves Convolve; do
    "${sanitize[@]}" --tool racecheck --launch-count 24 "${suite[@]}" --gtest_filter="*SameBytesFrom$stage/cuda"
  done
}

"$bin/skysift" info
for check in ${SKYSIFT_CHECKS:-conformance end_to_end sanitizer}; do
  say "$check"
  case $check in
    conformance | end_to_end | sanitizer) "$check" ;;
    *) fail "there is no check called $check" ;;
  esac
done
