"""Fixtures for tests that run the real binary."""

import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import odd_clips
from clips import make_whole_and_damaged, provide
from media import ROOT, make_clip
from publishing import Launcher
from running import Program


@pytest.fixture(scope="session", autouse=True)
def plain_environment():
    """Without the settings that the manual has users export, and with no proxy before loopback."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SKYSIFT_RTSP_USER", "SKYSIFT_RTSP_PASSWORD", "SKYSIFT_HTTP_TOKEN"):
            patch.delenv(name, raising=False)
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def skysift_bin():
    path = Path(os.environ.get("SKYSIFT_BIN", ROOT / "build/bin/skysift")).resolve()
    assert path.is_file(), f"{path} is missing; scripts/test.sh builds it"
    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """30 frames of 320x240 H.264 at 25 fps, panning over a texture, with a key frame every 10."""
    return make_clip(tmp_path_factory.mktemp("media") / "clip.mp4")


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """Where made media are kept. SKYSIFT_TEST_MEDIA can name a folder, for use on a host without encoders."""
    return Path(os.environ.get("SKYSIFT_TEST_MEDIA") or tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="session")
def clips(store):
    """The folder of the files that clips.py lists."""
    return provide(store, make_whole_and_damaged)


@pytest.fixture(scope="session")
def odd(store):
    """The folder of the files that odd_clips.py makes."""
    return provide(store, odd_clips.make_all, odd_clips.__file__)


@pytest.fixture(scope="session")
def program(skysift_bin, tmp_path_factory):
    return Program(skysift_bin, tmp_path_factory)


@pytest.fixture
def run_checked(program, tmp_path):
    """Runs a graph, each time into the same output folder unless told, and checks the exit status."""

    def run(graph, *arguments, out=tmp_path / "out", status=0):
        outcome = program.run(graph, *arguments, out=out)
        assert outcome.status == status, outcome.log
        return outcome

    return run


@pytest.fixture(scope="session")
def prefix(skysift_bin, tmp_path_factory):
    """An installation that has been moved since it was made."""
    build = skysift_bin.parents[1]
    if not (build / "cmake_install.cmake").is_file():
        pytest.skip("the program is not in its build folder")
    first = tmp_path_factory.mktemp("install") / "first"
    subprocess.run(["cmake", "--install", build, "--component", "runtime", "--prefix", first], check=True)
    return first.rename(first.with_name("moved"))


@pytest.fixture
def launch(skysift_bin, tmp_path):
    with closing(Launcher(skysift_bin, tmp_path)) as launcher:
        yield launcher


@pytest.fixture(scope="session")
def gpu_report(program):
    """What `skysift info` says of the GPU."""
    return re.search(r"^GPU +(.*)", program.command("info").stdout, re.MULTILINE)[1]


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def backend(request, gpu_report):
    """Each back end's name. Without a GPU, cuda is skipped, or fails if SKYSIFT_REQUIRE_GPU is set."""
    if request.param == "cuda" and gpu_report.startswith("none"):
        give_up = pytest.fail if os.environ.get("SKYSIFT_REQUIRE_GPU") else pytest.skip
        give_up(f"GPU: {gpu_report}")
    return request.param
