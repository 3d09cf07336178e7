# shellcheck shell=bash
# The set-up that the other scripts share. Source it. Progress goes to standard error.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
VENV=$ROOT/build/venv

BUILD_PACKAGES=(
  build-essential cmake ninja-build pkg-config file
  ffmpeg libavcodec-dev libavformat-dev libavutil-dev libswscale-dev libswresample-dev libffmpeg-nvenc-dev
  libgstreamer-plugins-base1.0-dev
  libspdlog-dev libfmt-dev libyaml-cpp-dev libexpat1-dev libcli11-dev nlohmann-json3-dev
  libzmq3-dev cppzmq-dev libmsgpack-cxx-dev libhwy-dev libtbb-dev
  libcpp-httplib-dev prometheus-cpp-dev libsqlite3-dev libexif-dev libjpeg-dev libdeflate-dev
)
TEST_PACKAGES=(
  libgtest-dev libgmock-dev libbenchmark-dev python3-venv colmap curl openssl libopencv-core-dev
  python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-base gstreamer1.0-plugins-good
)
MEDIAMTX_VERSION=1.17.1

MEBIBYTES_PER_BUILD_JOB=1500

say() {
  echo "==> $*" >&2
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# leave_sudo ARGUMENT...: under sudo, starts the script again as the user who called it, if the checkout is
# theirs. Otherwise the build and the results would be root's, and their next command would fail.
leave_sudo() {
  if ((EUID == 0 && ${SUDO_UID:-0} != 0)) && [[ $(stat --format=%u "$ROOT") == "$SUDO_UID" ]]; then
    say "Going on as $SUDO_USER; only missing packages are installed as root"
    exec sudo --user="$SUDO_USER" --preserve-env --set-home -- "$(realpath "$0")" "$@"
  fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# install_packages PACKAGE...: calls apt only if one of them is missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt. The build needs its equivalents of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then
    return
  fi

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo. As root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing ${missing[*]}"
  # One broken third-party source fails the update, although the packages may well be there.
  "${apt[@]}" update >&2 || say "apt-get update failed; trying the package lists as they are"
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2 ||
    fail "the packages could not be installed. As root, run: apt-get install ${missing[*]}"
}

# install_build_packages [FURTHER_PACKAGE...]
install_build_packages() {
  install_packages "${BUILD_PACKAGES[@]}" "$@"
}

install_test_packages() {
  local browser=()
  # Ubuntu has Chromium only as a snap, so there the tests of the preview page are skipped.
  if grep -qsx ID=debian /etc/os-release; then
    browser=(chromium chromium-driver)
  fi
  install_build_packages "${TEST_PACKAGES[@]}" "${browser[@]}"
}

# A second RTSP server for the tests, which skip it if it is missing.
install_mediamtx() {
  local prefix=$ROOT/build/mediamtx
  if [[ -x $prefix/bin/mediamtx ]]; then
    return
  fi
  if ! command -v micromamba >/dev/null; then
    say "There is no micromamba to get MediaMTX with, so the tests against it will be skipped"
    return
  fi
  say "Installing MediaMTX"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "mediamtx=$MEDIAMTX_VERSION" >&2 || say "MediaMTX could not be installed, so the tests against it will be skipped"
}

# The lesser of the host's free memory and the container's limit.
available_mebibytes() {
  local mebibytes limit_file limit
  mebibytes=$(awk '/^MemAvailable:/ { print int($2 / 1024) }' /proc/meminfo)
  for limit_file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$limit_file" 2>/dev/null || true)
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit >> 20 < mebibytes)); then
      mebibytes=$((limit >> 20))
    fi
  done
  echo "$mebibytes"
}

# One job a core, as far as the memory goes. CMAKE_BUILD_PARALLEL_LEVEL overrides it.
build_jobs() {
  local cores jobs
  cores=$(nproc)
  jobs=$(($(available_mebibytes) / MEBIBYTES_PER_BUILD_JOB))
  jobs=$((jobs > cores ? cores : jobs))
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((jobs < 1 ? 1 : jobs))}"
}

# build_folder PRESET: as in CMakePresets.json.
build_folder() {
  if [[ $1 == release ]]; then
    echo "$ROOT/build"
  else
    echo "$ROOT/build-$1"
  fi
}

# build PRESET TARGET [CMAKE_OPTION...]
build() {
  local preset=$1 target=$2 folder
  shift 2
  folder=$(build_folder "$preset")
  say "Building $target ($preset)"
  # CMake 3.25 orders pkg-config's -isystem flags differently on its first pass than on all later ones.
  # Building after only one pass would make the next run compile everything again.
  if [[ ! -f $folder/build.ninja ]]; then
    cmake -S "$ROOT" --preset "$preset" "$@" >/dev/null
  fi
  cmake -S "$ROOT" --preset "$preset" "$@" >&2
  cmake --build "$folder" --target "$target" --parallel "$(build_jobs)" >&2
}

make_venv() {
  # An environment holds its own absolute path, so that of a moved checkout is made anew.
  if [[ $(cat "$VENV/made-at" 2>/dev/null) == "$VENV" && -x $VENV/bin/python ]]; then
    return
  fi
  # The distribution's Python is the one that python3-venv belongs to.
  local python=/usr/bin/python3
  [[ -x $python ]] || python=python3
  "$python" -m venv --clear "$VENV"
  echo "$VENV" >"$VENV/made-at"
}

# install_python_packages test|lint: calls pip only if that list, or the client's own, has changed.
install_python_packages() {
  local requirements=scripts/requirements-$1.txt stamp=$VENV/installed-$1 wanted
  make_venv
  wanted=$(cat "$ROOT/$requirements" "$ROOT/python/pyproject.toml" | sha256sum)
  if [[ $(cat "$stamp" 2>/dev/null) == "$wanted" ]]; then
    return
  fi
  say "Installing the Python packages of $requirements"
  (cd "$ROOT" && "$VENV/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2)
  echo "$wanted" >"$stamp"
}

install_lint_tools() {
  install_packages python3-venv shellcheck
  install_python_packages lint
}
