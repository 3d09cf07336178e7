"""A camera's open segments outlast a kill or a failed write, and are whole files after the next start."""

import itertools
import os
import resource
import signal
import struct
import time
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest

import skysift
from coded_video import coded_frames
from folders import files_in
from media import H264, make_clip
from publishing import wait_until
from scripted_camera import ScriptedCamera
from videos import pictures_of, shape_of_segment, times_of

MOST_HELD_BACK = 25


@pytest.fixture(scope="module")
def pan(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("pan") / "pan.mp4", H264, 10, (96, 64))


class HastyCamera(ScriptedCamera):
    """Sends its frames at four times their pace."""

    def start_time(self):
        return time.monotonic() - 3600

    def send(self, connection, frame, packets):
        time.sleep(0.01)
        super().send(connection, frame, packets)


@pytest.fixture(scope="module")
def camera(pan):
    with HastyCamera(coded_frames(pan)) as camera:
        yield camera


def open_segment(out, kind):
    pattern = f"*/.skysift-open/*.{kind}.open"
    wait_until(lambda: any(out.glob(pattern)), f"an open {kind}")
    return min(out.glob(pattern))


def closed_place_of(segment):
    day = datetime.strptime(segment.name[:8], "%Y%m%d").date().isoformat()
    return segment.parents[1] / day / segment.stem


def freeze_with_journal(run, out, condition):
    """Leaves the run frozen at a moment when it has one open video, whose journal meets the condition.

    A second without a frame closes a video, so on a busy machine the journal need not be the first.
    """
    journals = []

    def is_caught():
        run.popen.send_signal(signal.SIGSTOP)
        os.waitpid(run.popen.pid, os.WUNTRACED)
        journals[:] = out.glob("*/.skysift-open/*.mp4.open")
        if len(journals) == 1 and not closed_place_of(journals[0]).exists() and condition(journals[0]):
            return True
        run.popen.send_signal(signal.SIGCONT)
        return False

    wait_until(is_caught, "an open video")
    return journals[0]


def start_anew(launch, pan):
    """With another graph, and without the camera."""
    run = launch.run(["other: {type: record, input: gray}"], pan)
    assert run.finish() == 0, run.log
    (launch.out / "pan.mp4.msgpack").unlink()
    return run.log


def messages_in(recording):
    return recording.read_bytes().count(b"\xa5event\xa5frame")


def packets_in(journal):
    """The whole ones."""
    data, at, packets = journal.read_bytes(), 0, 0
    while at + 12 <= len(data):
        kind, length = struct.unpack_from("<II", data, at)
        at += 12 + length
        packets += kind == 2 and at <= len(data)
    return packets


@pytest.mark.parametrize(
    ("film", "options", "held_back"),
    [
        ("preset: slow", [], MOST_HELD_BACK),
        ("preset: medium, codec: hevc", [], MOST_HELD_BACK),
        ("preset: slow", ["--every", "2"], 0),
    ],
)
def test_the_last_frames_before_a_kill_are_kept(launch, camera, pan, film, options, held_back):
    sinks = [
        "archive: {type: record, input: gray, segment: 3600}",
        f"film: {{type: video, input: gray, segment: 3600, threads: 8, {film}}}",
    ]
    run = launch.run(sinks, camera.url, *options)
    recording = open_segment(launch.out, "msgpack")

    def frames_closed():
        return sum(shape_of_segment(video)[0] for video in launch.out.glob("*/*/*.mp4"))

    def keeps_up(journal):
        frames = messages_in(recording) - frames_closed()
        return frames >= 5 and 10 < packets_in(journal) >= frames - held_back

    journal = freeze_with_journal(run, launch.out, keeps_up)
    run.popen.kill()
    run.finish()
    recorded, encoded, first = messages_in(recording), packets_in(journal), frames_closed()

    assert start_anew(launch, pan).count("which was left open") == 2
    *_, video, recording = sorted(
        (launch.out / name for name in files_in(launch.out)), key=lambda f: f.suffix
    )
    *messages, end = skysift.read(recording, ends=True)
    assert len(messages) in (recorded - 1, recorded)  # The kill may have cut one.
    assert (end.status, end.frames) == ("stopped", len(messages))
    assert launch.skysift("dump", recording).finish() == 0

    pictures = dict(zip(np.round(times_of(video), 3), pictures_of(video), strict=True))
    assert len(pictures) == encoded
    for message in messages[first : first + 5]:
        picture = pictures[round(message.time - messages[first].time, 3)]
        assert np.abs(picture[..., 0].astype(int) - message["image"]).mean() < 5


@pytest.mark.parametrize(("sink", "kind"), [("record", "msgpack"), ("video", "mp4")])
def test_what_was_written_before_a_write_failed_is_kept(launch, camera, pan, sink, kind):
    run = launch.run([f"out: {{type: {sink}, input: gray, segment: 3600}}"], camera.url)
    open_segment(launch.out, kind)
    resource.prlimit(run.popen.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    wait_until(lambda: "File too large" in run.log, "the failure")
    run.popen.terminate()
    run.finish()
    left = open_segment(launch.out, kind)
    written = packets_in(left) if sink == "video" else messages_in(left)

    start_anew(launch, pan)
    saved = closed_place_of(left)
    kept = len(pictures_of(saved)) if sink == "video" else len(list(skysift.read(saved)))
    assert kept > 1
    assert kept in (written - 1, written)  # The failure may have cut one.


def test_a_segment_does_not_keep_frames_in_its_encoder_when_the_camera_falls_silent(launch, pan):
    class Camera(HastyCamera):
        def frames(self):
            return itertools.islice(super().frames(), 30)

    def are_safe():
        """On a busy machine they may have come so slowly that the encoder holds none."""
        with suppress(FileNotFoundError):
            if any(packets_in(journal) == 30 for journal in launch.out.glob("*/*/*.open")):
                return True
        return any(launch.out.glob("*/*/*.mp4"))

    with Camera(coded_frames(pan)) as camera:
        launch.run(["film: {type: video, input: frame, segment: 3600}"], camera.url, "--timeout", "3600")
        wait_until(are_safe, "the last frames")


def test_a_journal_gives_the_bytes_of_its_video_or_as_much_as_is_sound(launch, camera, pan, tmp_path):
    run = launch.run(["film: {type: video, input: frame, segment: 3600}"], camera.url)
    journal = freeze_with_journal(run, launch.out, lambda journal: journal.stat().st_size > 8000)
    os.link(journal, tmp_path / "journal")
    run.popen.send_signal(signal.SIGTERM)
    run.popen.send_signal(signal.SIGCONT)
    assert run.finish() == 0, run.log
    video = closed_place_of(journal)
    whole, frames, entries = video.read_bytes(), len(times_of(video)), (tmp_path / "journal").read_bytes()

    def mended(data):
        video.unlink(missing_ok=True)
        journal.write_bytes(data)
        start_anew(launch, pan)
        assert not journal.exists()
        return video

    assert mended(entries + bytes(4096)).read_bytes() == whole
    assert len(pictures_of(mended(entries[:-1]))) == frames - 1
    assert 0 < len(pictures_of(mended(entries[:6000] + bytes(512) + entries[6512:]))) < frames - 1
    assert not mended(entries[:200]).exists()


def test_an_open_recording_is_synced_as_it_grows(launch, camera):
    launch.run(["archive: {type: record, input: gray, segment: 3600}"], camera.url)
    recording = open_segment(launch.out, "msgpack")
    try:
        os.setxattr(launch.out, "user.probe", b"")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    wait_until(lambda: recording.stat().st_size > 0, "a message")
    size = recording.stat().st_size
    wait_until(lambda: int(os.getxattr(recording, "user.skysift.synced").split()[0]) >= size, "a sync")
