"""A part of a source has the frames, numbers and times that it has in a whole run."""

import pytest

from clips import WHOLE
from media import texture
from odd_clips import FRAMES, SCRAMBLED
from running import GRAY
from stills import encode, write_files

SINGLE = "h264_one_frame.mp4"


def seen(recording):
    return [
        (message.frame, message.time, message["image"].tobytes()) for message in recording.messages["gray"]
    ]


def select(frames, start=0, end=1e9, every=1, rate=None):
    """The definition, in whole milliseconds."""
    timed = [(round(1000 * frame[1]) - round(1000 * start), frame) for frame in frames]
    inside = [(time, frame) for time, frame in timed if 0 <= time < round(1000 * (end - start))]
    if rate is None:
        return [frame for _, frame in inside[::every]]
    firsts = {}
    for time, frame in inside:
        firsts.setdefault(time * rate // 1000, frame)
    return list(firsts.values())


def options_for(selection):
    return [word for key, value in selection.items() for word in (f"--{key}", str(value))]


@pytest.fixture(scope="module")
def whole(program, clips, backend):
    outcome = program.run(GRAY, clips / "whole", backend=backend)
    return {name: seen(outcome.recording(name)) for name in WHOLE}


@pytest.mark.parametrize(
    "selection",
    [
        {"start": 0.4, "end": 0.8},  # From key frame to key frame.
        {"start": 0.76},  # Among the frames that lead an open GOP.
        {"start": 0.85, "every": 3},
        {"start": 0.5, "end": 1.1, "rate": 10},
        {"end": 0.3, "every": 2},
    ],
    ids=str,
)
def test_every_form_of_video_gives_the_part_that_is_asked_for(program, clips, whole, backend, selection):
    outcome = program.run(GRAY, clips / "whole", *options_for(selection), backend=backend)
    for name, frames in whole.items():
        if expected := select(frames, **selection):
            recording = outcome.recording(name)
            assert seen(recording) == expected, name
            assert (recording.status, recording.ends["gray"].frames) == ("complete", len(expected)), name
        else:
            assert name == SINGLE
    assert outcome.status == ("start" in selection), outcome.log


def test_each_source_of_a_graph_has_its_own_part(program, clips, whole, backend):
    selections = {
        "h264_open_gop.mp4": {"start": 0.9},
        "hevc.ts": {"end": 0.2},
        "h264_b_frames.mkv": {"every": 7},
        "h264_variable_rate.mp4": {"rate": 5},
    }
    sources = {
        f"s{n}": {"path": str(clips / "whole" / name), **selections[name]}
        for n, name in enumerate(selections)
    }
    outcome = program.run(f"sources: {sources}\n{GRAY}", backend=backend)
    assert outcome.status == 0, outcome.log
    for name, selection in selections.items():
        assert seen(outcome.recording(name)) == select(whole[name], **selection), name


def test_a_late_start_does_not_decode_what_is_before_it(program, odd, backend):
    """Decoding the second GOP of the scrambled files would show that it is damaged."""
    whole = program.run(GRAY, odd / "originals", odd / "scrambled")
    late = program.run(GRAY, odd / "scrambled", "--start", "1.5", backend=backend)
    for name in sorted({*SCRAMBLED} - {"h264_open_gop.mp4"}):  # That one is always decoded from its start.
        assert whole.recording(f"scrambled/{name}").status == "damaged", name
        assert late.recording(name).status == "complete", name
        frames = seen(whole.recording(f"originals/{name}"))
        assert len(frames) == FRAMES
        assert seen(late.recording(name)) == select(frames, start=1.5), name


def test_stills_count_as_one_a_second_and_those_outside_are_not_read(program, tmp_path):
    folder = write_files(tmp_path / "in", {f"{n}.png": encode(".png", texture(20, 10, n)) for n in range(9)})
    frames = seen(program.run(GRAY, folder).recording("in"))
    write_files(folder, {"1.png": b"Broken", "7.png": b"Broken"})
    for selection, numbers in [
        ({"start": 1.5, "end": 7, "every": 2}, [2, 4, 6]),
        ({"start": 2, "end": 6.5, "rate": 0.3}, [2, 6]),
    ]:
        outcome = program.run(GRAY, folder, *options_for(selection))
        assert outcome.status == 0, outcome.log
        assert seen(outcome.recording("in")) == [frames[n] for n in numbers]


@pytest.mark.parametrize("selection", [{"start": 60}, {"start": 0.41, "end": 0.43}], ids=str)
def test_a_part_without_frames_is_an_error(program, clips, tmp_path, selection):
    write_files(tmp_path, {"still.png": encode(".png", texture(20, 10))})
    outcome = program.run(GRAY, clips / "whole/h264.mp4", tmp_path / "still.png", *options_for(selection))
    assert (outcome.status, outcome.sources()) == (1, [])
    for name in ("h264.mp4", "still.png"):
        (cause,) = outcome.errors_about(name)
        assert "no frame between the start and the end" in cause


@pytest.mark.parametrize(
    ("selection", "named"),
    [({"start": 2, "end": 2}, "end"), ({"every": 0}, "every"), ({"every": 2, "rate": 5}, "rate")],
    ids=str,
)
def test_a_part_that_makes_no_sense_is_refused(program, clips, selection, named):
    outcome = program.run(GRAY, clips / "whole/h264.mp4", *options_for(selection))
    assert outcome.status == 2
    assert named in outcome.log
