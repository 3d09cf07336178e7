"""Videos of every form give a player's frames and times, and bad ones give a cause."""

import csv
import functools
import os
import shutil
import wave
from pathlib import Path

import pytest

from clips import CUT, FRAMES, GOP, RATE, TURNED, WHOLE, ZEROED
from media import ROOT, ffmpeg, largest_difference
from playback import Reference
from running import GRAY, GRAY_AND_COLOR, graph_of

DAMAGED = CUT | ZEROED
SAMPLES = Path(os.environ.get("SKYSIFT_TEST_FORMATS", ROOT.parent / "shared/data/formats")).resolve()
TURNED_SAMPLES = {"dolbyVision-hdr.MOV", "sample_rotate_and_reflect.mp4"}  # By a quarter, says ffprobe.
THUMBNAIL = graph_of("small", small="type: resize, input: gray, width: 32, height: 24")
FLOW = graph_of("flow", flow="type: flow, input: [previous(gray), gray]")

only_on_gpu = pytest.mark.parametrize("backend", ["cuda"], indirect=True)


@pytest.fixture(scope="module")
def reference(clips, tmp_path_factory):
    return Reference(clips / "whole", tmp_path_factory.mktemp("reference"))


@pytest.fixture(scope="module")
def decode(program):
    """Runs a graph over a folder, once for all the tests that ask for the same."""

    @functools.cache
    def run(graph, folder, backend, *options):
        return program.run(graph, folder, *options, backend=backend)

    return run


@pytest.fixture
def whole(decode, clips, backend):
    return decode(GRAY_AND_COLOR, clips / "whole", backend)


@pytest.fixture
def samples():
    """Files from other encoders, with manifest.tsv, which gives each one's stored size and its frames."""
    if not SAMPLES.is_dir():
        pytest.skip("no samples from other encoders; SKYSIFT_TEST_FORMATS can name their folder")
    return SAMPLES


def tolerance(name, stage):
    """Rounding differs from FFmpeg's, and more so with each step of a conversion."""
    return 1 + (stage == "frame") + ("10_bits" in name or "anamorphic" in name)


def test_whole_clips_are_all_recorded_without_complaint(whole):
    assert whole.status == 0, whole.log
    assert whole.sources() == sorted(WHOLE)
    assert "error" not in whole.log


@pytest.mark.parametrize("name", WHOLE)
def test_frames_are_those_of_a_player(whole, reference, name):
    recording, expected = whole.recording(name), WHOLE[name]
    assert recording.status == "complete"
    for stage in ("gray", "frame"):
        messages = recording.messages[stage]
        assert [message.frame for message in messages] == list(range(len(expected.times)))
        assert recording.ends[stage].frames == len(messages)
        assert [message.time for message in messages] == pytest.approx(expected.times, abs=1e-4)
        assert [(message.width, message.height) for message in messages] == expected.sizes
        differences = map(largest_difference, recording.images(stage), reference.images(name, stage))
        assert max(differences) <= tolerance(name, stage), stage


def test_the_reference_tells_all_orientations_apart(reference):
    names = ["h264.mp4", *TURNED]
    assert len({reference.images(name, "gray")[0].tobytes() for name in names}) == 8


def test_gray_is_the_same_when_colour_is_not_decoded(whole, decode, clips, backend):
    without_color = decode(GRAY, clips / "whole", backend)
    for name in WHOLE:
        pairs = zip(
            whole.recording(name).images("gray"), without_color.recording(name).images("gray"), strict=True
        )
        assert max(largest_difference(*pair) for pair in pairs) == 0, name


@only_on_gpu
def test_common_codings_are_decoded_on_the_card(whole):
    assert "vp9.webm: decoding in software" in whole.log
    for name in ("h264.mp4", "h264_b_frames.ts", "hevc_open_gop.mp4", "hevc_10_bits.mp4"):
        assert f"{name}: decoding in software" not in whole.log


@only_on_gpu
@pytest.mark.parametrize(
    "other",
    [("cuda", "--decoder-sessions", "1"), ("cuda", "--decoder-sessions", "0"), ("cpu",)],
    ids=["one_session", "software", "host"],
)
def test_every_way_to_decode_gives_the_same_bytes(whole, decode, clips, other):
    assert decode(GRAY_AND_COLOR, clips / "whole", *other).digests() == whole.digests()


@only_on_gpu
@pytest.mark.parametrize("name", ["h264_open_gop.mp4", "hevc_open_gop.mp4"])
def test_a_file_spread_over_several_sessions_gives_the_same_bytes(program, clips, tmp_path, backend, name):
    """Only a long input on its own is sure to get more than one session."""
    ffmpeg("-stream_loop 99 -i", clips / "whole" / name, "-c copy", tmp_path / name)
    spread = program.run(THUMBNAIL, tmp_path / name, backend=backend)
    assert spread.status == 0, spread.log
    assert spread.digests() == program.run(THUMBNAIL, tmp_path / name).digests()


@only_on_gpu
def test_decoders_can_be_made_while_kernels_are_recorded(program, clips, backend):
    """Making one waits for the whole card, and that spoils a CUDA graph that is being captured."""
    outcome = program.run(FLOW, clips / "whole", backend=backend)
    assert outcome.status == 0, outcome.log


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_reported_and_only_right_frames_are_given(decode, clips, reference, backend, name):
    outcome = decode(GRAY, clips / "damaged", backend)
    recording = outcome.recording(name)
    assert recording.status == "damaged"
    assert outcome.errors_about(name), outcome.log
    assert outcome.status == 1

    messages = recording.messages["gray"]
    assert [message.frame for message in messages] == list(range(len(messages)))
    places = [round(message.time * RATE) for message in messages]
    assert places == sorted(set(places))
    intact = {*range(GOP), *(range(2 * GOP, FRAMES) if name in ZEROED else ())}
    assert intact <= set(places)

    originals = reference.images(DAMAGED[name], "gray")
    pairs = zip(places, recording.images("gray"), strict=True)
    assert [place for place, image in pairs if largest_difference(image, originals[place]) > 1] == []


def write_audio_only(path, _):
    sound = path.with_suffix(".wav")
    with wave.open(str(sound), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    ffmpeg("-i", sound, path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        pytest.param(lambda path, _: None, "No such file", id="missing"),
        pytest.param(lambda path, _: path.touch(), "empty", id="empty"),
        pytest.param(
            lambda path, _: path.write_text("Notes on the flight\n" * 200), "not a video", id="text"
        ),
        pytest.param(write_audio_only, "no video stream", id="audio_only"),
        pytest.param(lambda path, _: os.mkfifo(path), "not a regular file", id="fifo"),
        pytest.param(lambda path, mp4: path.write_bytes(mp4[: len(mp4) // 2]), "no MP4 index", id="no_index"),
        pytest.param(
            lambda path, _: path.write_text("ffconcat version 1.0\nfile good.mp4\n"),
            "not a video",
            id="playlist",
        ),
    ],
)
def test_an_unreadable_input_is_named_and_harms_nothing(program, clip, tmp_path, make, cause):
    bad, good, out = tmp_path / "bad.mp4", shutil.copy(clip, tmp_path / "good.mp4"), tmp_path / "out"
    make(bad, clip.read_bytes())

    outcome = program.run(GRAY, bad, good, out=out)
    assert outcome.status == 1
    (logged,) = outcome.errors_about("bad.mp4")
    assert cause in logged
    assert outcome.sources() == ["good.mp4"]
    assert outcome.recording("good.mp4").status == "complete"
    assert len(outcome.recording("good.mp4").images("gray")) == 30

    earlier = shutil.copy(out / "good.mp4.msgpack", out / "bad.mp4.msgpack")
    assert program.run(GRAY, bad, out=out).status == 1
    assert earlier.read_bytes() == (out / "good.mp4.msgpack").read_bytes()


def test_any_file_name_will_do(program, clips, tmp_path):
    names = [
        "two words.mp4",
        "żuraw_鶴_🚁.mp4",
        "take%03d.mp4",
        "pipe:0.mp4",
        "-v.mp4",
        "'a' \"b\" {}.mp4",
        "bare",
    ]
    for name in names:
        shutil.copy(clips / "whole/h264.mp4", tmp_path / name)
    outcome = program.run(GRAY, "--", *names, cwd=tmp_path)
    assert outcome.status == 0, outcome.log
    assert outcome.sources() == sorted(names)
    for name in names:
        assert [message.source for message in outcome.recording(name).messages["gray"]] == [name] * FRAMES


def test_files_from_other_encoders_match_their_manifest(decode, samples, backend):
    with (samples / "manifest.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows
    outcome = decode(THUMBNAIL, samples, backend)
    for row in rows:
        recording = outcome.recording(row["file"])
        messages = recording.messages["small"]
        stored = (int(row["width"]), int(row["height"]))
        upright = stored[::-1] if row["file"] in TURNED_SAMPLES else stored
        found = (recording.status, (messages[0].width, messages[0].height), len(messages))
        assert found == ("complete", upright, int(row["frames"])), row["file"]
        times = [message.time for message in messages]
        assert times[0] == 0 and times == sorted(set(times)), row["file"]
    assert outcome.status == 0, outcome.log


@only_on_gpu
def test_files_from_other_encoders_give_the_same_bytes_on_both_back_ends(decode, samples, backend):
    assert decode(THUMBNAIL, samples, backend).digests() == decode(THUMBNAIL, samples, "cpu").digests()
