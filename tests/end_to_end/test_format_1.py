"""What the first release wrote is still read, resumed from and exported. The fixtures never change."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import skysift
from folders import STATE, digests_in, photo, sources_run
from media import ROOT, ffmpeg
from running import Recording
from surveys import ORIGIN
from videos import pictures_of

FIXTURES = ROOT / "tests/fixtures/format-1"
RECORDINGS = FIXTURES / "recordings"
MTIME = 1_700_000_000
FLIGHT = ["footage/flight"]
PAIR = ["--pair", "footage/rig/left.mp4", "footage/rig/right.mp4", "--offset", "0.01"]
COLMAP_TABLES = [
    "cameras",
    "images",
    "pose_priors",
    "keypoints",
    "descriptors",
    "matches",
    "two_view_geometries",
]


@pytest.fixture
def copy(tmp_path):
    """The fixtures in another place, as after a move to a new machine."""
    folder = shutil.copytree(FIXTURES, tmp_path / "copy")
    for file in (folder / "footage").rglob("*"):
        os.utime(file, (MTIME, MTIME))
    return folder


@pytest.fixture
def run(program, copy):
    def run(graph, out, *options, inputs=FLIGHT, status=0):
        arguments = [f"graphs/{graph}.yaml", *inputs, "--out", out, "--backend", "cpu", *options]
        result = program.command("run", *arguments, cwd=copy)
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


def all_bytes_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tables_of(out):
    with closing(sqlite3.connect(out / "database.db")) as database:
        return {
            table: database.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall() for table in COLMAP_TABLES
        }


# Recordings


def test_open_segments_are_made_whole(run, copy):
    run("arrays", "crashed", inputs=["footage/flight/a.mp4"])
    segment = copy / "crashed/gate/2027-01-02/20270102T142704.331Z"
    video = segment.with_name(f"{segment.name}.film.mp4")
    assert [message.frame for message in skysift.read(f"{segment}.msgpack")] == list(range(6))
    assert pictures_of(video).shape == (6, 10, 16, 3)
    assert ffmpeg("-i", video, "-f srt -").count(b"latitude") == 6


@pytest.mark.parametrize("name", ["arrays.msgpack", "gate"])
def test_both_readers_give_the_known_messages(program, name):
    known = json.loads((RECORDINGS / "known.json").read_text())[name]
    dump = program.command("dump", RECORDINGS / name)
    assert dump.returncode == 0, dump.stderr
    assert [json.loads(line) for line in dump.stdout.splitlines()] == [entry["header"] for entry in known]

    for event, entry in zip(skysift.read(RECORDINGS / name, ends=True), known, strict=True):
        assert event.header == entry["header"]
        for spec, digest in zip(entry["header"]["arrays"], entry["sha256"], strict=True):
            array = event[spec["name"]]
            assert (array.dtype.name, list(array.shape)) == (spec["dtype"], spec["shape"])
            assert hashlib.sha256(array.tobytes()).hexdigest() == digest


def test_the_values_mean_what_they_did():
    last = {
        stage: messages[-1] for stage, messages in Recording(RECORDINGS / "arrays.msgpack").messages.items()
    }
    dtypes = {array.dtype.name for message in last.values() for array in message.arrays.values()}
    assert dtypes >= {"uint8", "uint16", "uint32", "uint64", "float32", "float64"}
    motion = last["motion"]
    assert (motion.frame, motion.previous_frame, motion.time) == (1, 0, pytest.approx(0.2))
    assert motion["matrix"][:2, 2] == pytest.approx([-4, 0], abs=0.5)  # The drone flies 4 pixels a frame.
    assert motion.telemetry["latitude"] == pytest.approx(ORIGIN[0], abs=0.001)
    assert motion.telemetry["altitude"] == 122.5
    assert last["places"]["coordinates"][5, 7].tolist() == [7, 5]
    assert last["nothing"]["descriptors"].shape == (0, 128)
    assert np.abs(last["part16"]["image"] / 256 - last["part"]["image"][:6, :8]).max() <= 1

    camera = [message for message in skysift.read(RECORDINGS / "gate") if message.stage == "small"]
    assert [message.sequence for message in camera] == list(range(len(camera)))
    assert all(message.live and message.received > MTIME for message in camera)


def test_a_later_recording_is_refused(program, tmp_path):
    later = tmp_path / "later.msgpack"
    later.write_bytes(
        (RECORDINGS / "arrays.msgpack").read_bytes().replace(b"\xa7version\x01", b"\xa7version\x02")
    )
    dump = program.command("dump", later)
    assert (dump.returncode, dump.stdout) == (1, "")
    assert "version 2" in dump.stderr
    with pytest.raises(skysift.FormatError, match="version 2"):
        next(iter(skysift.read(later)))


# States


@pytest.mark.parametrize(("inputs", "count"), [(FLIGHT, 3), (PAIR, 1)])
def test_nothing_that_was_finished_is_done_again(run, copy, inputs, count):
    assert f"complete, {count} of them by an earlier run" in run("stores", "finished", inputs=inputs)
    assert digests_in(copy / "finished") == digests_in(FIXTURES / "finished")


def test_the_state_still_knows_what_its_results_are(run, copy):
    assert sources_run(run("stores", "finished", "--force")) == ["a.mp4", "b.mp4", "photos"]
    assert not (copy / "finished/set-aside").exists()


def test_an_interrupted_run_is_finished(run, copy):
    assert any(name.endswith(".skysift-partial") for name in digests_in(copy / "interrupted"))
    assert sources_run(run("stores", "interrupted")) == ["b.mp4", "photos"]

    run("stores", "fresh")
    kept = {name: digest for name, digest in digests_in(FIXTURES / "interrupted").items() if name[0] == "a"}
    assert len(kept) == 2
    results, expected = digests_in(copy / "interrupted"), digests_in(copy / "fresh") | kept
    assert results.keys() == expected.keys()
    assert [name for name in results if results[name] != expected[name] and "/." not in name] == []


def test_a_service_sends_only_what_is_new(launch, copy):
    (copy / "footage/flight/new").mkdir()
    (copy / "footage/flight/new/1.jpg").write_bytes(photo(1))
    options = ["--out", "published", "--watch", "--settle", "0.05", "--backend", "cpu"]
    service = launch.skysift("run", "graphs/publishes.yaml", *FLIGHT, *options, cwd=copy)
    launch.skysift("subscribe", "ipc://socket", cwd=copy)
    for line in ("a.mp4: skipped", "b.mp4: skipped", "photos: skipped", "new: complete"):
        service.await_log(line)
    assert sources_run(service.log) == ["new"]


def test_no_default_has_changed(program):
    """A recipe leaves defaults out, so results that were made with an old one would pass for new ones."""
    for name, defaults in json.loads((FIXTURES / "defaults.json").read_text()).items():
        listing = program.command("stages", name).stdout
        now = dict(re.findall(r"option +(\w+) \(.*?(?:; default (\S+))?\): ", listing))
        assert {option: now.get(option) for option in defaults} == defaults, name


@pytest.mark.parametrize("journal", ["PERSIST", "WAL"])
@pytest.mark.parametrize(
    ("graph", "out", "name"),
    [
        ("stores", "finished", "stored.db"),
        ("publishes", "published", "published-*.db"),
        ("map", "map", "stored.db"),
        ("map", "map", "colmap.db"),
    ],
)
def test_a_later_state_is_refused_and_left_untouched(run, copy, graph, out, name, journal):
    (path,) = (copy / out / STATE).glob(name)
    with closing(sqlite3.connect(path)) as state:
        state.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA user_version = 2")
    before = all_bytes_in(copy / out)
    assert f"{path.name} is of a newer skysift: it has format 2" in run(graph, out, "--watch", status=1)
    assert all_bytes_in(copy / out) == before


def test_a_running_service_leaves_a_state_that_was_converted_under_it(launch, copy):
    options = ["--out", "finished", "--watch", "--settle", "0.05", "--backend", "cpu"]
    service = launch.skysift("run", "graphs/stores.yaml", *FLIGHT, *options, cwd=copy)
    for source in ("a.mp4", "b.mp4", "photos"):
        service.await_log(f"{source}: skipped")
    with closing(sqlite3.connect(copy / "finished" / STATE / "stored.db")) as state:
        state.execute("PRAGMA user_version = 2")
    shutil.copy(copy / "footage/flight/b.mp4", copy / "footage/flight/c.mp4")
    service.await_log("c.mp4: .*stored.db is of a newer skysift")
    assert digests_in(copy / "finished") == digests_in(FIXTURES / "finished")


# The colmap sink's store


def test_the_project_is_exported_whole_from_the_store(run, copy):
    out = copy / "map"
    known, positions = tables_of(out), (out / "geo.txt").read_text()
    assert [len(known[table]) for table in ("images", "pose_priors")] == [9, 6]
    assert sum(rows > 0 for _, rows, *_ in known["two_view_geometries"]) > 8
    (out / "database.db").unlink()
    (out / "geo.txt").unlink()

    log = run("map", "map")

    assert (sources_run(log), "matching" in log) == ([], False)
    assert (tables_of(out), (out / "geo.txt").read_text()) == (known, positions)


def test_the_database_is_known_to_be_ours_and_unedited(run, copy):
    assert "is up to date, with 9 keyframes" in run("map", "map")
    run("map", "map", "--set", "sinks.project.camera_model=radial")
    assert sorted(path.name for path in (copy / "map").iterdir()) == [
        STATE,
        "database.db",
        "geo.txt",
        "images",
    ]
