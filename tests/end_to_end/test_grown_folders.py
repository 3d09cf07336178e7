"""A folder that gains photos gets the results of a fresh run, from the new photos alone if it can."""

import os

import pytest

from folders import digests_in, endings, photo
from stills import write_files

STAGES = """
stages:
  gray:     {type: grayscale, input: frame}
  features: {type: sift, input: gray}
  matches:  {type: match, input: [previous(features), features]}
"""
STORING = STAGES + "sinks: {all: {type: record, input: [features, gray]}, png: {type: images, input: gray}}"
MATCHING = STAGES + "sinks: {all: {type: record, input: [features, matches]}}"


def photos(*numbers):
    return {f"{number}.jpg": photo(number) for number in numbers}


@pytest.fixture
def roll(tmp_path):
    return write_files(tmp_path / "roll", photos(1, 2, 4))


@pytest.fixture
def run(program, roll, tmp_path):
    """Returns how many frames were read."""

    def run(graph, *options, out="out", status=0):
        graph_file = write_files(tmp_path, {"graph.yaml": graph.encode()}) / "graph.yaml"
        name = graph if graph.isalpha() else graph_file
        result = program.command("run", name, roll, "--out", tmp_path / out, *options)
        assert result.returncode == status, result.stderr
        return sum(frames for _, _, frames in endings(result.stderr))

    return run


@pytest.mark.parametrize("graph", [STORING, "mapping"], ids=["storing", "mapping"])
def test_only_photos_after_the_last_are_read(run, roll, tmp_path, graph):
    assert run(graph) == 3
    write_files(roll, photos(5, 10))
    assert run(graph) == 2
    write_files(roll, photos(11))
    assert run(graph) == 1
    assert run(graph) == 0
    assert run(graph, out="fresh") == 6
    assert digests_in(tmp_path / "out") == digests_in(tmp_path / "fresh")


@pytest.mark.parametrize("reason", ["between", "touched", "previous", "forced", "deleted", "options"])
def test_otherwise_all_are_done_again(run, roll, tmp_path, reason):
    graph = MATCHING if reason == "previous" else STORING
    run(graph)
    write_files(roll, photos(3 if reason == "between" else 5))
    if reason == "touched":
        os.utime(roll / "2.jpg", (1e9, 1e9))
    if reason == "deleted":
        (tmp_path / "out/roll.png.images/gray/2.jpg.png").unlink()
    options = {"forced": ["--force"], "options": ["--set", "stages.features.edge=5"]}.get(reason, [])
    assert run(graph, *options) == 4
    run(graph, *options, out="fresh")
    assert digests_in(tmp_path / "out") == digests_in(tmp_path / "fresh")


@pytest.mark.parametrize("graph", [STORING, "mapping"], ids=["storing", "mapping"])
def test_a_damaged_newcomer_costs_no_results(run, roll, tmp_path, graph):
    run(graph)
    before = digests_in(tmp_path / "out")
    write_files(roll, {"5.jpg": photo(5)[:-99]})
    run(graph, status=1)
    assert digests_in(tmp_path / "out") == before


def test_a_recording_that_was_cut_short_is_not_added_to(run, roll, tmp_path):
    run(STORING)
    os.truncate(tmp_path / "out/roll.msgpack", 1000)
    write_files(roll, photos(5))
    run(STORING, status=1)
    assert run(STORING) == run(STORING, out="fresh") == 4
    assert digests_in(tmp_path / "out") == digests_in(tmp_path / "fresh")


def test_a_photo_that_was_caught_being_copied_does_not_rename_its_folder(run, roll, tmp_path):
    write_files(roll, {"5.jpg": photo(5)[:700]})
    run(STORING, status=1)
    write_files(roll, photos(5))
    run(STORING)
    run(STORING, out="fresh")
    assert [path.name for path in (tmp_path / "out").glob("*.msgpack")] == ["roll.msgpack"]
    assert (tmp_path / "out/roll.msgpack").read_bytes() == (tmp_path / "fresh/roll.msgpack").read_bytes()
