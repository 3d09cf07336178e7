"""The installed C++ package is all that a program outside the tree needs."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from media import ROOT, texture
from publishing import PATIENCE

WIDTH, HEIGHT, FRAMES = 320, 240, 6


def cmake(*arguments):
    result = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="session")
def own_stage(skysift_bin, tmp_path_factory):
    """The example, built from a copy against a package that has been moved since it was installed."""
    build = skysift_bin.parents[1]
    if not (build / "cmake_install.cmake").is_file():
        pytest.skip(f"{skysift_bin} is not in a build folder")
    folder = tmp_path_factory.mktemp("library")
    cmake("--install", build, "--component", "dev", "--prefix", folder / "installed")
    prefix = (folder / "installed").rename(folder / "moved here")
    source = shutil.copytree(ROOT / "examples/own_stage", folder / "source")
    cmake("-G", "Ninja", "-S", source, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    cmake("--build", folder / "build")

    assert str(ROOT) not in (folder / "build/build.ninja").read_text()
    headers = {header.name: header.read_text() for header in (prefix / "include/skysift").iterdir()}
    included = set(re.findall(r'#include [<"](.+)[>"]', "".join(headers.values())))
    assert {name for name in included if not re.fullmatch(r"\w+", name)} <= set(headers)
    return folder / "build/own_stage"


def test_the_example_follows_a_camera_through_haze(own_stage, backend):
    ground = 120 + texture(WIDTH + 3 * FRAMES, HEIGHT + FRAMES)[..., 0] // 32  # Too faint for SIFT as it is.
    frames = b"".join(ground[n : n + HEIGHT, 3 * n : 3 * n + WIDTH].tobytes() for n in range(FRAMES))
    command = [own_stage, str(WIDTH), str(HEIGHT), "25", backend]
    result = subprocess.run(command, input=frames, capture_output=True, check=False, timeout=PATIENCE)

    assert (result.returncode, result.stderr) == (0, b"")
    lines = [
        re.fullmatch(r"frame (\d+) moved (\S+) (\S+)", line) for line in result.stdout.decode().splitlines()
    ]
    assert all(lines), result.stdout
    printed = np.array([line.groups() for line in lines], dtype=float)
    np.testing.assert_allclose(printed, [[frame, -3, -1] for frame in range(1, FRAMES)], atol=0.1)
