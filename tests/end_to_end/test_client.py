"""The Python client: on what the real binary writes, and on files made here with msgpack alone."""

import json
import os
import shutil
import threading
from contextlib import closing
from itertools import islice

import msgpack
import numpy as np
import pytest

import skysift
from publishing import FRAMES, PATIENCE, copies_of, record_sink, unused_endpoint, zeromq_sink


@pytest.fixture
def endpoint():
    with unused_endpoint("tcp") as text:
        yield text


@pytest.fixture
def write(tmp_path):
    def write_recording(*records):
        path = tmp_path / "made.msgpack"
        path.write_bytes(b"".join(records))
        return path

    return write_recording


def record(header, arrays):
    common = {"version": 1, "stage": "s", "source": "a.mp4"}
    specs = [{"name": name, "dtype": a.dtype.name, "shape": list(a.shape)} for name, a in arrays.items()]
    header = {**common, "arrays": specs, **header}
    return msgpack.packb(["s/a.mp4/", header, *(array.tobytes() for array in arrays.values())])


def frame(sequence, arrays=None, **changes):
    header = {"event": "frame", "frame": sequence, "time": 0.0, "sequence": sequence, "width": 4, "height": 3}
    return record(header | changes, {"xy": np.ones((2, 2), np.float32)} if arrays is None else arrays)


def end(sequence, status="complete"):
    return record({"event": "end", "sequence": sequence, "frames": sequence, "status": status}, {})


def test_camera_with_endless_gaps_does_not_flood_the_log(write, caplog):
    frames = [frame(2 * index + 5, live=True, received=1.5, previous_frame=3) for index in range(100)]
    path = write(
        *frames, record({"event": "end", "live": True, "sequence": 204, "frames": 1, "status": "stopped"}, {})
    )
    messages = []
    with pytest.raises(skysift.IncompleteError, match="and 89 more"):
        messages.extend(skysift.read(path))
    assert (messages[0].live, messages[0].received, messages[0].previous_frame) == (True, 1.5, 3)
    assert len(caplog.records) == 11


def test_folder_without_recordings_is_refused(tmp_path):
    with pytest.raises(skysift.FormatError, match="has no recordings"):
        next(skysift.read(tmp_path))


def test_subscription_and_recording_match_a_plain_msgpack_reader(launch, clip, endpoint):
    run = launch.run([zeromq_sink("features, gray", endpoint), record_sink("features, gray")], clip)
    live = list(skysift.subscribe(endpoint, timeout=PATIENCE))
    assert run.finish() == 0
    path = launch.out / f"{clip.name}.msgpack"
    with path.open("rb") as file:
        plain = [parts for parts in msgpack.Unpacker(file) if parts[1]["event"] == "frame"]
    assert len(plain) == 2 * FRAMES

    for messages in (live, list(skysift.read(path))):
        for message, (topic, header, *arrays) in zip(messages, plain, strict=True):
            assert f"{message.stage}/{message.source}/" == topic
            assert message.header == header
            assert [array.tobytes() for array in message.arrays.values()] == arrays
            assert all(array.flags.aligned and array.flags.writeable for array in message.arrays.values())


def test_messages_describe_their_frames(launch, clip):
    assert launch.run([record_sink("features")], clip).finish() == 0
    *messages, last = skysift.read(launch.out / f"{clip.name}.msgpack", ends=True)

    assert [message.frame for message in messages] == list(range(FRAMES))
    assert messages[0].time == 0.0 < messages[1].time
    first = messages[0]
    assert (first.stage, first.source, first.file) == ("features", clip.name, None)
    assert (first.width, first.height) == (320, 240)
    count = len(first["xy"])
    assert count > 0
    assert (first["xy"].dtype, first["xy"].shape) == (np.float32, (count, 2))
    assert (first["descriptors"].dtype, first["descriptors"].shape) == (np.uint8, (count, 128))
    assert isinstance(last, skysift.End)
    assert (last.status, last.frames, last.sequence) == ("complete", FRAMES, FRAMES)


def test_topics_select_whole_names(launch, clip, endpoint, tmp_path):
    clips = copies_of(clip, tmp_path / "clips", 2)
    shutil.copy(clip, clips / "0.mp4.mp4")
    launch.run([zeromq_sink("gray, gray2, features", endpoint)], clips)
    ends = skysift.subscribe(endpoint, "gray", "features/0.mp4", ends=True, timeout=PATIENCE)
    assert sorted(f"{e.stage}/{e.source}" for e in ends if isinstance(e, skysift.End)) == [
        "features/0.mp4",
        "gray/0.mp4",
        "gray/0.mp4.mp4",
        "gray/1.mp4",
    ]


def test_a_misspelt_topic_is_a_loss(launch, clip, endpoint):
    loss = "grey/: the publisher sent nothing on this topic"
    launch.run([zeromq_sink("gray2", endpoint, subscribers=2)], clip)
    command = launch.skysift("subscribe", endpoint, "gray2", "grey")
    with pytest.raises(skysift.IncompleteError, match=f"^{loss}$"):
        list(skysift.subscribe(endpoint, "gray2", "grey", timeout=PATIENCE))
    assert (command.finish(), command.log.count("sent nothing"), loss in command.log) == (1, 1, True)


def test_three_line_program_started_first(launch, clip, endpoint):
    program = launch.python(f"import skysift\nfor m in skysift.subscribe({endpoint!r}):\n  print(m.frame)")
    assert launch.run([zeromq_sink("gray", endpoint)], clip).finish() == 0
    assert program.finish() == 0
    assert program.output.split() == [str(index) for index in range(FRAMES)]


def test_follow_goes_on_to_the_next_publisher(launch, clip, endpoint):
    with closing(skysift.subscribe(endpoint, follow=True, ends=True, timeout=PATIENCE)) as events:
        for stage in ("gray", "gray2"):
            run = launch.run([zeromq_sink(stage, endpoint)], clip)
            assert [event.stage for event in islice(events, FRAMES + 1)] == [stage] * (FRAMES + 1)
            assert run.finish() == 0


def test_name_that_is_not_utf8_reaches_every_reader(launch, clip, endpoint, tmp_path):
    name = os.fsdecode(b"caf\xe9.mp4")
    shutil.copy(clip, tmp_path / name)
    run = launch.run([zeromq_sink("gray", endpoint), record_sink("gray")], tmp_path / name)
    live = {message.source for message in skysift.subscribe(endpoint, f"gray/{name}", timeout=PATIENCE)}
    assert run.finish() == 0
    dump = launch.skysift("dump", launch.out / f"{name}.msgpack")
    assert dump.finish() == 0

    assert live == {r"caf\xe9.mp4"}
    assert {message.source for message in skysift.read(launch.out / f"{name}.msgpack")} == live
    assert {json.loads(line)["source"] for line in dump.output.splitlines()} == live


def test_dump_reports_gaps_and_cuts(launch, write):
    gap = launch.skysift("dump", write(frame(0), frame(2), end(3)))
    assert gap.finish() == 1
    assert "missed 1 message before sequence 2" in gap.log
    cut = launch.skysift("dump", write(frame(0), frame(1)[:-1]))
    assert cut.finish() == 1
    assert "cut short" in cut.log
    assert len(cut.output.splitlines()) == 1


def test_reading_needs_no_zmq_and_a_loss_fails_the_program(launch, write):
    path = write(frame(0), end(1, "damaged"))
    program = launch.python(
        f"import sys\nsys.modules['zmq'] = None\n"
        f"import skysift\nfor m in skysift.read({str(path)!r}):\n  print(m.frame)"
    )
    assert program.finish() == 1
    assert program.output == "0\n"
    assert program.log.startswith("s/a.mp4/: the source ended as damaged after 1 frame\n")


def test_timeout_without_a_publisher(endpoint):
    with pytest.raises(TimeoutError, match=f"no publisher at {endpoint}"):
        next(skysift.subscribe(endpoint, timeout=0.1))


@pytest.mark.parametrize(
    "text", ["5555", "tcp://127.0.0.1", "tcp://*:5555", "tcp://127.0.0.1:99999", "ipc://"]
)
def test_malformed_endpoint_is_refused(text):
    with pytest.raises(ValueError, match="expected tcp://HOST:PORT"):
        next(skysift.subscribe(text, timeout=0))


@pytest.mark.parametrize(
    ("records", "loss"),
    [
        ([frame(2), frame(3), end(4)], "missed 2 messages before sequence 2"),
        ([frame(0), frame(2), end(3)], "missed 1 message before sequence 2"),
        ([frame(0), frame(1), end(5)], "missed 3 messages before sequence 5"),
        ([frame(0), frame(0), end(1)], "began again without having ended"),
        ([frame(0), frame(1), end(2, "stopped")], "the source ended as stopped after 2 frames"),
    ],
    ids=["start", "middle", "end", "restart", "stopped"],
)
def test_loss_is_logged_and_raised_after_the_last_message(write, caplog, records, loss):
    messages = skysift.read(write(*records))
    assert len(list(islice(messages, 2))) == 2
    with pytest.raises(skysift.IncompleteError, match=loss):
        next(messages)
    assert caplog.messages == [f"s/a.mp4/: {loss}"]
    assert len(list(skysift.read(write(*records), strict=False))) == 2


def test_arrays_of_any_size_and_type(write):
    arrays = {
        "none": np.empty((0, 128), np.uint8),
        "scalar": np.array(2.5),
        "codes": np.arange(300, dtype=np.uint64),
        "huge": np.arange(27 << 20, dtype=np.uint32),  # Past the 100 MiB that msgpack buffers by default.
    }
    (message,) = skysift.read(write(frame(0, arrays), end(1)))
    for name, array in arrays.items():
        assert message[name].dtype == array.dtype
        assert np.array_equal(message[name], array)
    assert "codes" in message
    with pytest.raises(KeyError, match="it has none, scalar, codes, huge"):
        message["xy"]


def test_long_header_with_new_keys_through_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    notes = {"text": "x" * 100_000, "numbers": list(range(4000))}
    data = frame(0, file="b.jpg", notes=notes) + end(1)
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    (message,) = skysift.read(pipe)
    assert (message.file, message.header["notes"]) == ("b.jpg", notes)


def test_cut_at_every_byte_is_noticed(write):
    whole = frame(0) + end(1)
    for length in range(1, len(whole)):
        with pytest.raises(skysift.FormatError, match="cut short"):
            list(skysift.read(write(whole[:length])))


WRONG_FILES = {
    "the file is empty": b"",
    "not a skysift recording": b"\0\0\0\x18ftypisom",
    "the format is version 2": frame(0, version=2),
    "the header says 24": frame(0).replace(b"shape\x92\2\2", b"shape\x92\3\2"),
    'no valid "dtype"': frame(0).replace(b"float32", b"object_"),
    "not a MessagePack map": b"\x92\xa1t" + b"\x91" * 100_000,
    "the header is too long": b"\x92\xa1t\xdb\xff\xff\xff\xff" + bytes(2 << 20),
}


@pytest.mark.parametrize("cause", WRONG_FILES)
def test_wrong_file_is_refused_with_its_cause(write, cause):
    with pytest.raises(skysift.FormatError, match=rf"made\.msgpack: .*{cause}"):
        list(skysift.read(write(WRONG_FILES[cause])))


def test_any_wrong_byte_raises_only_our_errors(write):
    whole = frame(0) + end(1)
    refused = 0
    for at in range(len(whole)):
        for value in b"\x00\x80\x81\x90\xc0\xc1\xc4\xc7\xcb\xcf\xd4\xdb\xdd\xff":
            try:
                list(skysift.read(write(whole[:at], bytes([value]), whole[at + 1 :])))
            except skysift.Error:
                refused += 1
    assert refused > len(whole)
