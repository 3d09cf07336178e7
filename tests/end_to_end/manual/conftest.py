import pytest

from media import make_clip
from reader import FRAMES, SIZE, Reader
from stand_ins import Cameras


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("flight") / "flight.mp4", frames=FRAMES, size=SIZE)


@pytest.fixture(scope="module")
def cameras(flight):
    with Cameras(flight.parent, flight) as cameras:
        yield cameras


@pytest.fixture
def reader(page, skysift_bin, flight, cameras, tmp_path):
    with Reader(page, tmp_path / "home", skysift_bin, flight, cameras) as reader:
        yield reader
