"""A run skips what an earlier one has finished, and no input takes the results of another."""

import os
import random
import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from folders import SAME_FLIGHT, STATE, digests_in, endings, files_in, make_tiny_clips, photo, sources_run
from publishing import record_sink, unused_endpoint, wait_until, zeromq_sink
from running import GRAY, graph_of
from stills import write_files

SMALL = graph_of("small", small="type: resize, input: gray, width: 16, height: 12")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    options = {
        "3.mp4": f"-frames:v 3 {SAME_FLIGHT}",
        "5.mp4": f"-frames:v 5 {SAME_FLIGHT}",
        "monday.mp4": "-frames:v 3 -metadata creation_time=2024-05-06T10:00:00Z",
        "tuesday.mp4": "-frames:v 5 -metadata creation_time=2024-05-07T10:00:00Z",
        "30.mkv": "",
    }
    return make_tiny_clips(tmp_path_factory.mktemp("data"), options)


@pytest.fixture
def card(data, tmp_path):
    files = {"a.mp4": data["3.mp4"], "day/b.mp4": data["5.mp4"], "day/1.jpg": photo(1), "day/2.jpg": photo(2)}
    return write_files(tmp_path / "card", files)


@pytest.fixture
def run(run_checked):
    def run(*arguments, graph=SMALL, status=0):
        return run_checked(graph, *arguments, status=status)

    return run


def frames_by_source(outcome):
    return {source: outcome.recording(source).ends["small"].frames for source in outcome.sources()}


def many(data, folder, count):
    return write_files(folder, {f"{index % 3}/{index}.mkv": data["30.mkv"] for index in range(count)})


ALL = ["a.mp4", "day", "day/b.mp4"]


# What is done again


def test_a_second_run_skips_and_says_so_and_force_does_not(run, card):
    assert sources_run(run(card).log) == ALL
    second = run(card).log
    assert sources_run(second) == []
    assert sorted(re.findall(r"Z (.+): skipped", second)) == ALL
    assert "--force" in second
    assert "3 of 3 sources complete, 3 of them by an earlier run" in second
    assert sources_run(run(card, "--force").log) == ALL
    assert sources_run(run(card).log) == []


def test_many_skips_take_few_lines(run, data, tmp_path):
    folder = many(data, tmp_path / "in", 100)
    run(folder)
    log = run(folder).log
    assert "Skipped 100 sources" in log
    assert len(log.splitlines()) < 20


def test_only_what_has_changed_is_done_again(run, card, data):
    run(card)
    (card / "a.mp4").chmod(0o600)
    assert sources_run(run(card).log) == []

    (card / "a.mp4").write_bytes(data["5.mp4"])
    assert endings(run(card).log) == [("a.mp4", "complete", 5)]
    (card / "day/3.jpg").write_bytes(photo(3))
    assert endings(run(card).log) == [("day", "complete", 1)]
    (card / "day/1.jpg").rename(card / "day/4.jpg")
    outcome = run(card)
    assert [message.file for message in outcome.recording("day").messages["small"]] == [
        "2.jpg",
        "3.jpg",
        "4.jpg",
    ]

    (outcome.out / "day/b.mp4.msgpack").unlink()
    assert sources_run(run(card).log) == ["day/b.mp4"]
    assert outcome.sources() == ALL


def test_a_change_that_keeps_size_and_mtime_is_noticed(run, tmp_path):
    still = write_files(tmp_path, {"a.pgm": b"P5 256 128 255 " + bytes(256 * 128)}) / "a.pgm"
    run(still)
    before = still.stat()
    still.write_bytes(b"P5 256 128 255 " + bytes(256 * 64) + bytes([200]) * 256 * 64)
    os.utime(still, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(still).recording("a.pgm").images("small")[0].max() == 200


@pytest.mark.parametrize(
    ("graph", "options", "is_redone"),
    [
        (SMALL.replace("width: 16", "width: 20"), [], True),
        (SMALL.replace("input: gray", "input: previous(gray)"), [], True),
        (SMALL.replace("small", "tiny"), [], True),
        (SMALL.replace("[small]", "[small, gray]"), [], True),
        (SMALL, ["--every", "2"], True),
        (SMALL, ["--end", "0.05"], True),
        ("# Thumbnails\n" + SMALL.replace("width: 16, height: 12", 'height: "12",  width: 16'), [], False),
        (SMALL.replace("gray:", "luma:").replace("input: gray", "input: luma"), [], False),
        (SMALL.replace("sinks:", "  idle: {type: sift, input: gray}\nsinks:"), [], False),
        (SMALL + "sources:\n  other: {path: /nowhere}\n", [], False),
    ],
    ids=[
        "option",
        "input",
        "name",
        "outputs",
        "every",
        "end",
        "formatting",
        "inner_name",
        "unused_stage",
        "sources",
    ],
)
def test_the_graph_counts_as_far_as_it_affects_the_results(run, card, graph, options, is_redone):
    run(card / "a.mp4")
    assert sources_run(run(card / "a.mp4", *options, graph=graph).log) == ["a.mp4"] * is_redone


def test_an_option_from_the_environment_counts_by_its_value(run, card, monkeypatch):
    for width, expected in [("16", ["a.mp4"]), ("16", []), ("20", ["a.mp4"])]:
        monkeypatch.setenv("WIDTH", width)
        assert sources_run(run(card / "a.mp4", graph=SMALL.replace("16", '"${WIDTH}"')).log) == expected


def test_a_skipped_damaged_file_keeps_its_error(run, data, tmp_path):
    folder = write_files(tmp_path / "in", {"cut.mkv": data["30.mkv"][:-2000], "junk.mp4": b"junk"})
    first, second = run(folder, status=1), run(folder, status=1)
    assert [status for _, status, _ in endings(first.log)] == ["damaged"]
    assert endings(second.log) == []
    assert second.errors_about("cut.mkv")[0].startswith(first.errors_about("cut.mkv")[-1])
    assert second.errors_about("junk.mp4") == first.errors_about("junk.mp4") != []
    assert "0 of 2 sources complete, 2 with errors" in second.log


def test_a_source_that_a_sink_failed_on_is_not_finished(run, card):
    out = run(card / "a.mp4").out
    (out / ".a.mp4.msgpack.skysift-partial").mkdir()  # The sink cannot write, and the old recording stays.
    run(card / "a.mp4", graph=GRAY, status=1)
    (out / ".a.mp4.msgpack.skysift-partial").rmdir()
    assert list(run(card / "a.mp4", graph=GRAY).recording("a.mp4").ends) == ["gray"]


@pytest.mark.parametrize("records", [True, False])
def test_a_one_off_run_that_publishes_always_sends(launch, card, records):
    stored = [record_sink("gray2")] * records
    for _ in range(2):
        with unused_endpoint("ipc") as endpoint:
            subscriber = launch.skysift("subscribe", endpoint)
            assert launch.run([zeromq_sink("gray, frame", endpoint), *stored], card).finish() == 0
            assert subscriber.finish() == 0
        assert subscriber.output.count('"event":"end"') == 2 * len(ALL)
    assert launch.out.exists() == records
    if records:
        without_publisher = launch.run(stored, card)
        assert (without_publisher.finish(), sources_run(without_publisher.log)) == (0, [])


# Names


def test_a_namesake_in_a_later_run_gets_a_longer_name(run, data, tmp_path):
    write_files(tmp_path, {"card1/DJI_0001.MP4": data["3.mp4"], "card2/DJI_0001.MP4": data["5.mp4"]})
    run(tmp_path / "card1")
    second = run(tmp_path / "card2")
    assert "its name in this output folder is card2/DJI_0001.MP4" in second.log
    assert frames_by_source(second) == {"DJI_0001.MP4": 3, "card2/DJI_0001.MP4": 5}
    assert sources_run(run(tmp_path / "card2", tmp_path / "card1").log) == []


def test_another_card_at_the_same_mount_point_keeps_both(run, data, tmp_path):
    mount = write_files(tmp_path / "mount", {"a.mp4": data["3.mp4"]})
    wait_until(
        lambda: time.time() - mount.stat().st_ctime > 0.05, "the next folder to get a later birth time"
    )
    run(mount)
    mount.rename(tmp_path / "first")
    write_files(mount, {"a.mp4": data["5.mp4"]})
    assert frames_by_source(run(mount)) == {"a.mp4": 3, "a~2.mp4": 5}

    shutil.rmtree(mount)
    (tmp_path / "first").rename(mount)
    assert sources_run(run(mount).log) == []


def test_another_flight_copied_over_the_last_keeps_both(run, data, tmp_path):
    inbox = write_files(
        tmp_path / "inbox", {"a.mp4": data["monday.mp4"], "1.jpg": photo(1), "2.jpg": photo(2)}
    )
    run(inbox)
    write_files(inbox, {"a.mp4": data["tuesday.mp4"][:1000]})
    run(inbox, status=1)
    write_files(inbox, {"a.mp4": data["tuesday.mp4"], **{f"{n}.jpg": photo(10 + n) for n in (1, 2, 3)}})
    assert frames_by_source(run(inbox)) == {"a.mp4": 3, "a~2.mp4": 5, "inbox": 2, "inbox~2": 3}


@pytest.mark.parametrize("kind", ["ts", "h264"])
def test_without_a_creation_time_the_first_frame_tells_clips_apart(run, tmp_path, kind):
    options = {f"first.{kind}": "", f"second.{kind}": "-frames:v 5 -qp 40"}
    first, second = make_tiny_clips(tmp_path, options).values()
    name, inbox = f"a.{kind}", tmp_path / "inbox"
    next_key_frame = first.index(b"\0\0\0\1\x67", 1000)
    start = first[: next_key_frame // 188 * 188 if kind == "ts" else next_key_frame]
    assert 0 < frames_by_source(run(write_files(inbox, {name: start})))[name] < 30
    assert frames_by_source(run(write_files(inbox, {name: first}))) == {name: 30}
    assert frames_by_source(run(write_files(inbox, {name: second}))) == {name: 30, f"a~2.{kind}": 5}


def test_another_still_at_the_same_path_keeps_both_and_a_half_copied_one_is_replaced(run, tmp_path):
    still = write_files(tmp_path, {"a.jpg": photo(1)[:-20]}) / "a.jpg"
    run(still, status=1)
    still.write_bytes(photo(1))
    first = run(still).recording("a.jpg").images("small")[0]
    still.write_bytes(photo(2))
    outcome = run(still)
    assert outcome.sources() == ["a.jpg", "a~2.jpg"]
    assert (outcome.recording("a.jpg").images("small")[0] == first).all()
    assert (outcome.recording("a~2.jpg").images("small")[0] != first).any()


def test_deleting_photos_keeps_their_results(run, tmp_path):
    folder = write_files(tmp_path / "in", {f"{n}.jpg": photo(n) for n in range(5)})
    run(folder)
    for n in range(4):
        (folder / f"{n}.jpg").unlink()
    assert sources_run(run(folder).log) == []
    assert frames_by_source(run(folder, "--force")) == {"in": 5, "in~2": 1}
    write_files(folder, {"4.jpg": photo(9)})
    assert frames_by_source(run(folder)) == {"in": 5, "in~2": 1, "in~3": 1}


def test_names_never_differ_by_case_alone(run, data, tmp_path):
    folder = write_files(tmp_path / "in", dict.fromkeys(["a.mp4", "A.mp4", "é.mp4", "É.mp4"], data["3.mp4"]))
    assert run(folder).sources() == ["A.mp4", "a~2.mp4", "É.mp4", "é~2.mp4"]


def test_the_same_file_is_recognised_by_another_path(run, card, tmp_path):
    run(card)
    (tmp_path / "link").symlink_to(card)
    for path in (tmp_path / "link", card / "day/b.mp4", card / "day/../a.mp4"):
        assert sources_run(run(path).log) == [], path
    moved = card.rename(tmp_path / "mounted elsewhere")
    outcome = run(moved)
    assert (sources_run(outcome.log), outcome.sources()) == ([], ALL)


@pytest.mark.parametrize("start", ["rtsp:/", "RTSP:", "rtsps:/", "rtsp//", "//", ""])
def test_a_mistyped_url_is_not_quoted_as_a_path(run, start):
    log = run(f"{start}admin:hunter2@127.0.0.1/live", status=2).log
    assert "rtsp://" in log
    assert "hunter2" not in log


@pytest.mark.parametrize(("below", "watch"), [("", "true"), ("/", "false"), ("/day/b.mp4", "false")])
def test_two_parts_of_one_file_are_refused(run, card, below, watch):
    sources = f"sources:\n  x: {{path: {card}, watch: {watch}, end: 0.05}}\n  y: {{path: {card}{below}}}\n"
    assert '"x" and "y" reach the same files' in run(graph=SMALL + sources, status=2).log


def test_different_files_may_have_different_parts_taken(run, card):
    sources = f"sources:\n  x: {{path: {card}/a.mp4, every: 2}}\n  y: {{path: {card}/day/b.mp4}}\n"
    assert frames_by_source(run(graph=SMALL + sources)) == {"a.mp4": 2, "b.mp4": 5}


# Crashes and company


def test_kills_at_any_moment_leave_what_an_undisturbed_run_does(launch, data, tmp_path):
    folder, sinks = many(data, tmp_path / "in", 80), [record_sink("gray2")]
    assert launch.run(sinks, folder).finish() == 0
    expected = digests_in(launch.out)
    shutil.rmtree(launch.out)

    chance, finished = random.Random(7), []
    for _ in range(8):
        process, count = launch.run(sinks, folder), chance.randrange(6)
        while (len(endings(process.log)) < count or "Back end" not in process.log) and process.is_running():
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.005))
        process.popen.kill()
        process.finish()
        finished += sources_run(process.log)
    last = launch.run(sinks, folder)
    assert last.finish() == 0, last.log
    assert digests_in(launch.out) == expected
    assert finished
    assert len(set(finished + sources_run(last.log))) == len(finished + sources_run(last.log))


def test_processes_on_one_folder_share_the_work(launch, data, tmp_path):
    folder = many(data, tmp_path / "in", 150)
    processes = [launch.run([record_sink("gray2")], folder) for _ in range(3)]
    assert [process.finish() for process in processes] == [0, 0, 0], [process.log for process in processes]
    done = sorted(f"{source}.msgpack" for process in processes for source in sources_run(process.log))
    assert done == files_in(launch.out)
    assert len(done) == 150


def test_a_process_takes_over_from_one_that_dies(launch, clip):
    with unused_endpoint("ipc") as endpoint:
        held = launch.run([record_sink("gray2"), zeromq_sink("large", endpoint)], clip)
        held.await_log("(?i)waiting")
        second = launch.run([record_sink("gray2")], clip)
        second.await_log("another process is at work")
        held.popen.kill()
        assert second.finish() == 0
    assert files_in(launch.out) == ["clip.mp4.msgpack"]


# The state


def test_the_state_is_as_documented(run, card):
    """Later versions must go on skipping what this one has finished, so these values may not change."""
    still = write_files(card, {"flat.pgm": b"P5 16 12 255 " + bytes(192)}) / "flat.pgm"
    with closing(sqlite3.connect(run(still).out / STATE / "stored.db")) as state:
        assert state.execute("PRAGMA user_version").fetchall() == [(1,)]
        rows = state.execute(
            "SELECT name, path, bytes, modified, content, recipe, problem FROM sources, progress"
        )
        assert rows.fetchall() == [
            (
                "flat.pgm",
                str(still),
                205,
                still.stat().st_mtime_ns,
                "0e1bd64b56000f81e7c3672b9f4d1691",
                "4584cef496561bd08b0635c9a8ea5d03",
                "",
            )
        ]


def test_a_newer_or_damaged_state_is_refused_and_left_alone(run, card):
    path = run(card).out / STATE / "stored.db"
    with closing(sqlite3.connect(path)) as state:
        state.execute("PRAGMA user_version = 2")
    assert re.search(r"error: .*stored\.db is of a newer skysift", run(card, status=1).log)

    path.write_bytes(b"junk" * 1000)
    assert re.search(r"error: .*stored\.db: .*delete it", run(card, status=1).log)
    assert path.read_bytes() == b"junk" * 1000
    path.unlink()
    assert sources_run(run(card).log) == ALL
