"""Fixtures for tests that run the real binary."""

import os
from pathlib import Path

import pytest
from media import ROOT, make_clip


@pytest.fixture(scope="session")
def skysift_bin():
    path = Path(os.environ.get("SKYSIFT_BIN", ROOT / "build/bin/skysift")).resolve()
    assert path.is_file(), f"{path} is missing; scripts/test.sh builds it"
    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """30 frames of 320x240 H.264 at 25 fps, panning over a texture, with a key frame every 10."""
    return make_clip(tmp_path_factory.mktemp("media") / "clip.mp4")
