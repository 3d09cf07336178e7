"""What the sinks promise: subscribers lose nothing, a stop always ends a wait, recordings are whole."""

import json
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain

import pytest
import zmq

import skysift
from folders import files_in
from publishing import (
    FRAMES,
    PATIENCE,
    copies_of,
    record_sink,
    unused_endpoint,
    wait_until,
    zeromq_sink,
)

CLIPS = 4
EVERY_FRAME = [(f"{index}.mp4", frame) for index in range(CLIPS) for frame in range(FRAMES)]


@pytest.fixture(params=["tcp", "ipc"])
def endpoint(request):
    with unused_endpoint(request.param) as text:
        yield text


@pytest.fixture
def clips(clip, tmp_path):
    return copies_of(clip, tmp_path / "clips", CLIPS)


def subscribe(endpoint, *topics, **options):
    return skysift.subscribe(endpoint, *topics, timeout=PATIENCE, **options)


def frames_of(messages, pause=0.0):
    frames = []
    for message in messages:
        frames.append((message.source, message.frame))
        time.sleep(pause)
    return sorted(frames)


def headers_of(process):
    return [json.loads(line) for line in process.output.splitlines()]


def test_late_subscriber_gets_everything(launch, clips, endpoint):
    run = launch.run([zeromq_sink("gray", endpoint)], clips)
    run.await_log("waiting for a subscriber")
    time.sleep(0.3)
    assert frames_of(subscribe(endpoint)) == EVERY_FRAME
    assert run.finish() == 0
    assert f"published {CLIPS * (FRAMES + 1)} messages" in run.log


@pytest.mark.parametrize("stage", ["gray2", "large"])
def test_slow_subscriber_gets_everything(launch, clips, endpoint, stage):
    run = launch.run([zeromq_sink(stage, endpoint)], clips)
    assert frames_of(subscribe(endpoint), pause=0.01) == EVERY_FRAME
    assert run.finish() == 0


def test_plain_socket_with_a_tiny_queue_gets_the_tail(launch, clip, endpoint):
    run = launch.run([zeromq_sink("gray2", endpoint)], clip)
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvhwm, socket.rcvtimeo, socket.linger = 1, PATIENCE * 1000, 0
        socket.subscribe("")
        socket.connect(endpoint)
        topics = [socket.recv_multipart()[0]]
        time.sleep(0.5)  # By now the publisher has nothing left to do but close.
        topics += [socket.recv_multipart()[0] for _ in range(FRAMES)]
    assert set(topics) == {f"gray2/{clip.name}/".encode()}
    assert run.finish() == 0


def test_waits_for_as_many_subscribers_as_asked(launch, clips, endpoint):
    run = launch.run([zeromq_sink("gray, gray2", endpoint, subscribers=2)], clips)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(frames_of, subscribe(endpoint, "gray", "gray2"))
        run.await_log("waiting for 2 subscribers")
        time.sleep(0.5)
        assert frames_of(subscribe(endpoint, "gray"), pause=0.002) == EVERY_FRAME
        assert first.result() == sorted(EVERY_FRAME * 2)
    assert run.finish() == 0


def test_waits_for_nobody_if_asked(launch, clip, endpoint):
    assert launch.run([zeromq_sink("gray", endpoint, subscribers=0)], clip).finish() == 0


def test_pauses_when_the_last_subscriber_leaves(launch, clips, endpoint):
    run = launch.run([zeromq_sink("large", endpoint)], clips)
    with closing(subscribe(endpoint)) as leaver:
        next(leaver)
    run.await_log("the last subscriber left")

    received = []
    with pytest.raises(skysift.IncompleteError, match=r"missed \d+ message"):
        received.extend((message.source, message.frame) for message in subscribe(endpoint))
    assert len(received) > len(EVERY_FRAME) / 2
    assert run.finish() == 0


def test_frozen_subscriber_holds_the_run_and_then_gets_everything(launch, clips, endpoint):
    run = launch.run([zeromq_sink("large", endpoint)], clips)
    messages = subscribe(endpoint)
    first = next(messages)
    run.await_log("to read its messages")
    assert frames_of(chain([first], messages)) == EVERY_FRAME
    assert run.finish() == 0


def test_interrupt_ends_the_wait_for_a_subscriber(launch, clips, endpoint):
    run = launch.run([zeromq_sink("large", endpoint)], clips)
    run.await_log("waiting for a subscriber")
    run.popen.send_signal(signal.SIGINT)
    assert run.finish() != 0
    assert "stopped before all messages" in run.log


def test_interrupt_ends_the_wait_for_a_frozen_subscriber(launch, clips, endpoint):
    run = launch.run([zeromq_sink("large", endpoint)], clips)
    messages = subscribe(endpoint)
    next(messages)
    run.popen.send_signal(signal.SIGINT)
    assert run.finish() != 0
    with pytest.raises(skysift.IncompleteError):
        frames_of(messages)


def test_endpoint_in_use_is_refused_and_keeps_working(launch, clip, endpoint):
    first = launch.run([zeromq_sink("gray", endpoint)], clip)
    first.await_log("waiting for a subscriber")
    second = launch.run([zeromq_sink("gray2", endpoint)], clip)
    assert second.finish() == 1
    assert f"cannot publish on {endpoint}: Address already in use" in second.log
    assert [message.stage for message in subscribe(endpoint)] == ["gray"] * FRAMES


def test_subscribe_command_prints_what_dump_prints(launch, clip, endpoint):
    subscriber = launch.skysift("subscribe", endpoint, "gray")
    subscriber.await_log("waiting for messages")
    run = launch.run([zeromq_sink("gray, gray2", endpoint), record_sink("gray")], clip)
    assert (run.finish(), subscriber.finish()) == (0, 0)

    dump = launch.skysift("dump", launch.out / f"{clip.name}.msgpack")
    assert dump.finish() == 0
    assert subscriber.output == dump.output
    assert [header["event"] for header in headers_of(dump)] == ["frame"] * FRAMES + ["end"]


def test_subscribe_command_follows_until_interrupted(launch, clip, endpoint):
    subscriber = launch.skysift("subscribe", endpoint, "--follow")
    for _ in range(2):
        assert launch.run([zeromq_sink("gray", endpoint)], clip).finish() == 0
    wait_until(lambda: subscriber.output.count("\n") == 2 * (FRAMES + 1), "both runs' messages")
    subscriber.popen.send_signal(signal.SIGINT)
    assert subscriber.finish() == 0


def test_subscribers_notice_a_killed_publisher(launch, clips, endpoint):
    run = launch.run([zeromq_sink("large", endpoint, subscribers=2)], clips)
    command = launch.skysift("subscribe", endpoint)
    messages = subscribe(endpoint)
    next(messages)
    run.await_log("to read its messages")
    run.popen.kill()
    with pytest.raises(skysift.IncompleteError, match="the publisher went away"):
        frames_of(messages)
    assert command.finish() == 1
    assert "the publisher went away" in command.log


def test_full_disk_leaves_no_recording(launch, clip):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    run = launch.run([record_sink("gray")], clip, preexec_fn=limit_file_size)
    assert run.finish() == 1
    assert f"{clip.name}.msgpack: File too large" in run.log
    assert files_in(launch.out) == []


def test_a_private_recording_stays_private_when_it_is_done_again(launch, clip):
    assert launch.run([record_sink("gray2")], clip).finish() == 0
    recording = launch.out / f"{clip.name}.msgpack"
    recording.chmod(0o600)
    earlier = recording.stat()
    assert launch.run([record_sink("gray2")], clip, "--force").finish() == 0
    assert (recording.stat().st_ino != earlier.st_ino, recording.stat().st_mode) == (True, earlier.st_mode)


def test_unusable_out_folder_is_refused(launch, clip):
    launch.out.write_text("a file")
    run = launch.run([record_sink("gray")], clip)
    assert run.finish() == 1
    assert f"cannot make the folder {launch.out}" in run.log


def test_killed_run_leaves_only_hidden_files_which_the_next_run_removes(launch, clip, clips):
    with unused_endpoint("tcp") as endpoint:
        run = launch.run([record_sink("large"), zeromq_sink("large", endpoint)], clips)
        wait_until(lambda: any(launch.out.glob(".*.msgpack.*")), "a recording to begin")
        run.popen.kill()
        run.finish()
    for recording in launch.out.glob("[!.]*"):
        assert len(frames_of(skysift.read(recording))) == FRAMES

    assert launch.run([record_sink("gray")], clip).finish() == 0
    assert list(launch.out.glob(".*partial")) == []
