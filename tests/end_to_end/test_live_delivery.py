"""What the sinks promise for cameras: nobody waits for a subscriber, and segments are whole."""

import json
import re
import signal
import time
from contextlib import closing
from itertools import pairwise

import pytest

import skysift
from camera_servers import GStreamerServer
from coded_video import TICKS_PER_SECOND, coded_frames
from publishing import FRAMES, PATIENCE, unused_endpoint, wait_until, zeromq_sink
from scripted_camera import ScriptedCamera

SEGMENTS = "archive: {type: record, input: [gray, gray2], segment: 0.3}"


@pytest.fixture(scope="module")
def camera(clip, tmp_path_factory):
    with GStreamerServer(tmp_path_factory.mktemp("camera"), {"live": [clip]}) as server:
        yield server.url("live")


@pytest.fixture
def endpoint():
    with unused_endpoint("tcp") as text:
        yield text


def segments_in(out):
    return sorted(out.glob("*/*/*.msgpack"))


def stop(run):
    run.popen.send_signal(signal.SIGTERM)
    assert run.finish() == 0, run.log


def read_until(messages, condition):
    """Returns the headers of the messages up to the first that meets the condition."""
    headers = []
    for message in messages:
        headers.append(message.header)
        if condition(message):
            return headers
    raise AssertionError("the messages ended")


def count_gaps(headers):
    sequences = [header["sequence"] for header in headers if header.get("live")]
    return sum(later != earlier + 1 for earlier, later in pairwise(sequences))


def test_segments_outlast_a_kill_and_a_restart(launch, camera):
    run = launch.run([SEGMENTS], camera)
    wait_until(lambda: len(segments_in(launch.out)) >= 3, "segments")
    run.popen.kill()
    run.finish()
    before = {path: path.read_bytes() for path in segments_in(launch.out)}

    run = launch.run([SEGMENTS], camera)
    wait_until(lambda: len(segments_in(launch.out)) > len(before), "a new segment")
    stop(run)
    assert {path: path.read_bytes() for path in before} == before
    assert list(launch.out.glob("*/.*/*")) == []

    headers = []
    for path in segments_in(launch.out):
        assert launch.skysift("dump", path).finish() == 0
        headers += [event.header for event in skysift.read(path, ends=True)]
    times = [header["received"] for header in headers if header["event"] == "frame"]
    assert times == sorted(times)
    assert time.time() - 3600 < times[0] < time.time()

    folder = next(iter(before)).parent.parent
    assert [event.header for event in skysift.read(folder, ends=True, strict=False)] == headers
    dump = launch.skysift("dump", folder)
    dump.finish()
    assert [json.loads(line) for line in dump.output.splitlines()] == headers


def test_stop_commits_the_open_segment(launch, camera):
    run = launch.run([SEGMENTS.replace("0.3", "3600")], camera)
    wait_until(lambda: any(launch.out.glob("*/*/*.open")), "a segment to begin")
    stop(run)
    (segment,) = segments_in(launch.out)
    assert next(skysift.read(segment)).frame == 0


def test_folder_is_whole_until_a_segment_is_missing(launch, camera):
    run = launch.run([SEGMENTS], camera)
    wait_until(lambda: len(segments_in(launch.out)) >= 4, "segments")
    stop(run)
    segments = segments_in(launch.out)
    folder = segments[0].parent.parent

    segments[0].unlink()
    assert launch.skysift("dump", folder).finish() == 0
    assert all(message.live for message in skysift.read(folder))

    segments[2].unlink()
    assert launch.skysift("dump", folder).finish() == 1
    with pytest.raises(skysift.IncompleteError, match="missed"):
        list(skysift.read(folder))


def test_joining_late_and_a_stop_are_no_loss(launch, camera, endpoint):
    run = launch.run([zeromq_sink("gray", endpoint), SEGMENTS], camera)
    wait_until(lambda: len(segments_in(launch.out)) >= 2, "frames without a subscriber")
    command = launch.skysift("subscribe", endpoint)
    events = skysift.subscribe(endpoint, timeout=PATIENCE, ends=True)
    assert next(events).sequence > 0
    wait_until(lambda: command.output, "the command's first message")
    run.popen.send_signal(signal.SIGTERM)
    end = list(events)[-1]
    assert (end.status, end.live) == ("stopped", True)
    assert (run.finish(), command.finish()) == (0, 0)


class ConsiderateCamera(ScriptedCamera):
    """It slows down while `subscriber` is half a second behind, so that one keeps up on any machine."""

    subscriber = None

    def send(self, connection, frame, packets):
        times = re.findall(r'"time":([\d.]+),"received"', self.subscriber.output)
        if frame.shown / TICKS_PER_SECOND > max(map(float, times), default=0) + 0.5:
            time.sleep(0.5)
        super().send(connection, frame, packets)


@pytest.fixture
def considerate(clip):
    with ConsiderateCamera(coded_frames(clip)) as camera:
        yield camera


def test_frozen_subscriber_misses_only_the_camera_and_delays_nobody(launch, considerate, clip, endpoint):
    healthy = considerate.subscriber = launch.skysift("subscribe", endpoint)
    # "huge" fills a subscriber's queue with a few frames.
    run = launch.run([zeromq_sink("huge", endpoint, subscribers=2)], considerate.url, clip)
    frozen = skysift.subscribe(endpoint, timeout=PATIENCE)
    with closing(frozen):
        first = next(frozen).header
        run.await_log("is behind, and misses messages of cameras")
        seen = healthy.output.count('"live"')
        wait_until(lambda: healthy.output.count('"live"') > seen + 5, "the healthy subscriber")

        thawed, file_frames = time.time(), [] if first.get("live") else [first["frame"]]

        def has_caught_up(message):
            file_frames.extend([] if message.live else [message.frame])
            return len(file_frames) == FRAMES and message.live and message.received > thawed

        assert count_gaps(read_until(frozen, has_caught_up)) > 0
        assert file_frames == list(range(FRAMES))
        assert count_gaps(json.loads(line) for line in healthy.output.splitlines()[:-1]) == 0
        stop(run)  # It is frozen again.
