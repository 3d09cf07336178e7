"""A card with two clips, and its map."""

import shutil

import pytest

from running import Outcome
from scenes import FEW_FEATURES, HILLS, OUT_AND_BACK
from surveys import (
    film,
)


@pytest.fixture
def survey(program, tmp_path):
    """Runs the shipped graph."""

    def run(*arguments, out=tmp_path / "out", status=0, backend="cpu"):
        result = program.command(
            "run", "mapping", *arguments, *FEW_FEATURES, "--out", out, "--backend", backend
        )
        assert result.returncode == status, result.stderr
        return Outcome(result.returncode, result.stderr, out)

    return run


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    for name, places in zip(("out.mp4", "back.mp4"), OUT_AND_BACK, strict=True):
        film(folder / name, HILLS, places)
    return folder


@pytest.fixture(scope="session")
def mapped(program, card, tmp_path_factory):
    """What an undisturbed run makes of the card."""
    out = tmp_path_factory.mktemp("mapped")
    result = program.command("run", "mapping", card, *FEW_FEATURES, "--out", out, "--backend", "cpu")
    assert result.returncode == 0, result.stderr
    return out


@pytest.fixture
def out(mapped, tmp_path):
    """A copy of that, where `survey` writes."""
    return shutil.copytree(mapped, tmp_path / "out")
