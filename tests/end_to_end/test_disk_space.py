"""A run leaves room on the disk for other programs, and deletes nothing unless it is told to."""

import glob
import os
import signal
from contextlib import closing

import pytest

import skysift
from coded_video import coded_frames
from preloading import preload
from publishing import FRAMES, PATIENCE, record_sink, unused_endpoint, wait_until, zeromq_sink
from scripted_camera import ScriptedCamera

SEGMENTS = "archive: {type: record, input: gray2, segment: 0.2}"
STORING_SINKS = [
    record_sink("gray"),
    "film: {type: video, input: gray}",
    "stills: {type: images, input: gray}",
]


@pytest.fixture(scope="module")
def camera(clip):
    with ScriptedCamera(coded_frames(clip)) as camera:
        yield camera


@pytest.fixture
def disk(tmp_path):
    """A file that fills the disk past the default reserve while it exists, and the environment for that."""
    ballast = tmp_path / "ballast"
    return ballast, os.environ | preload("full_disk", tmp_path) | {"FULL_WHILE": str(ballast)}


def segments_in(out):
    """Path.glob would raise if a day's folder were deleted under it."""
    return sorted(out / name for name in glob.glob("*/*/2*Z.msgpack", root_dir=out))


def stop(run):
    run.popen.send_signal(signal.SIGTERM)
    assert run.finish() == 0, run.log


def test_files_fail_at_the_reserve_and_leave_earlier_results(launch, clip, disk):
    ballast, env = disk
    assert launch.run(STORING_SINKS, clip, env=env).finish() == 0
    results = {
        path: path.read_bytes()
        for path in launch.out.rglob("*")
        if path.suffix in (".msgpack", ".mp4", ".png")
    }
    assert len(results) == 2 + FRAMES

    ballast.touch()
    refused = launch.run(STORING_SINKS, clip, "--force", env=env)
    assert refused.finish() == 1
    assert refused.log.count("has less than 5 GB free") == len(STORING_SINKS)
    assert {path: path.read_bytes() for path in results} == results
    assert launch.run(STORING_SINKS, clip, "--keep-free", "3.9", env=env).finish() == 0


def test_a_camera_pauses_at_the_reserve_and_is_still_published(launch, camera, disk):
    ballast, env = disk
    sink = "archive: {type: record, input: gray2, segment: 1}"
    with unused_endpoint("tcp") as endpoint:
        run = launch.run([sink, zeromq_sink("gray2", endpoint)], camera.url, env=env)
        wait_until(lambda: any(launch.out.glob("*/*/*.open")), "a segment to begin")
        ballast.touch()
        run.await_log("stores nothing of cameras until there is room")
        wait_until(lambda: not any(launch.out.glob("*/*/*.open")), "the segment to be closed")
        kept = segments_in(launch.out)
        last_stored = list(skysift.read(kept[-1]))[-1]
        with closing(skysift.subscribe(endpoint, timeout=PATIENCE)) as messages:
            assert next(messages).frame > last_stored.frame
        assert segments_in(launch.out) == kept

        ballast.unlink()
        run.await_log("has room on the disk again")
        stop(run)
    assert segments_in(launch.out)[: len(kept)] == kept != segments_in(launch.out)
    assert (run.log.count("stores nothing"), "messages of cameras dropped" in run.log) == (1, True)


def test_old_segments_are_deleted_only_on_request_and_nothing_else_is(launch, camera):
    run = launch.run([SEGMENTS, "film: {type: video, input: gray2, segment: 0.2}"], camera.url)
    wait_until(lambda: len(segments_in(launch.out)) >= 2, "segments")
    stop(run)
    folder = segments_in(launch.out)[0].parents[1]
    expiring = [*folder.glob("*/*"), folder / "2020-01-01/20200101T000000.000Z.msgpack"]
    assert {path.suffix for path in expiring} == {".msgpack", ".mp4"}
    staying = [
        folder / "2020-01-02/20200102T000000.000Z.mine.mp4",
        folder / "2020-01-02/20200102T000000.000Z.good.msgpack",
        folder / "2020-01-02/1.msgpack",
        folder / "1-saved/20200102T000000.000Z.msgpack",
        launch.out / "other/2020-01-02/20200102T000000.000Z.msgpack",
    ]
    for path in [expiring[-1], *staying]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
        os.utime(path, (0, 0))

    for hours, survivors in (([], expiring), (["--keep-hours", "0.0003"], [])):
        earlier = set(segments_in(launch.out))
        run = launch.run([SEGMENTS], camera.url, *hours)
        wait_until(lambda earlier=earlier: set(segments_in(launch.out)) - earlier, "a new segment")
        wait_until(
            lambda survivors=survivors: list(filter(os.path.exists, expiring)) == survivors, "the deleting"
        )
        stop(run)
    assert not expiring[-1].parent.exists()
    assert all(path.exists() for path in staying)
