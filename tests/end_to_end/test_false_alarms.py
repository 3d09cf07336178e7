"""Sound video that looks damaged in some way, each beside the real damage that it resembles."""

import re
import subprocess

import pytest

from clips import AVC, AVC_B, AVC_P, GOP, HEVC, RATE, VP9
from media import ffmpeg, make_clip, make_clips, packet_spans
from running import GRAY

FRAMES = 40
SIZE = (192, 160)
TS_PACKET = 188
OPEN_GOPS = f"{AVC_B} -x264-params open-gop=1"
REFRESH = f"{AVC_P} -x264-params intra-refresh=1"


def pictures(outcome, name, status="complete"):
    recording = outcome.recording(name)
    assert recording.status == status, (name, outcome.log)
    return [image.tobytes() for image in recording.images("gray")]


def places(outcome, name):
    return [round(message.time * RATE) for message in outcome.recording(name).messages["gray"]]


def drop_packets(source, numbers, target):
    condition = "+".join(f"eq(n\\,{number})" for number in numbers)
    # MP4 has its parameter sets in the header. A stream has them at each key frame.
    sets = "h264_mp4toannexb,dump_extra," if target.suffix in (".ts", ".h264") else ""
    ffmpeg("-i", source, f"-c copy -bsf:v {sets}noise=drop={condition}", target)


def allow_gaps(mp4):
    """Sets gaps_in_frame_num_value_allowed_flag, at the bit where FFmpeg's own parser finds it."""
    command = ["ffmpeg", "-nostdin", "-i", mp4, "-c", "copy", "-bsf:v", "trace_headers", "-f", "null", "-"]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    bit = int(re.search(r"(\d+) +gaps_in_frame_num_allowed_flag", trace)[1])
    data = bytearray(mp4.read_bytes())
    sequence_parameter_set = data.rindex(b"avcC") + 12
    data[sequence_parameter_set + bit // 8] |= 0x80 >> bit % 8
    mp4.write_bytes(data)


def test_a_temporal_layer_may_be_taken_out_of_h264_that_allows_gaps(program, tmp_path, backend):
    # Each GOP is coded as I, and three times P B b b. A P-frame is built on the one before, or on a B too.
    layered = f"{AVC_B} -g 13 -x264-params b-pyramid=normal:weightp=0"
    encodings = {tmp_path / "whole.mp4": f"{layered}:ref=1", tmp_path / "tangled.mp4": f"{layered}:ref=4"}
    make_clips(encodings, 39, SIZE)
    upper = [n for n in range(13, 39) if n % 13 > 0 and n % 13 % 4 != 1]
    drop_packets(tmp_path / "whole.mp4", upper, tmp_path / "forbidden.mkv")
    for clip in encodings:
        allow_gaps(clip)
    drop_packets(tmp_path / "whole.mp4", upper, tmp_path / "base.mkv")
    drop_packets(tmp_path / "whole.mp4", upper, tmp_path / "base.h264")
    drop_packets(tmp_path / "whole.mp4", [*upper, 18], tmp_path / "lost.mkv")
    drop_packets(tmp_path / "tangled.mp4", upper, tmp_path / "tangled.mkv")

    outcome = program.run(GRAY, tmp_path, backend=backend)
    whole = pictures(outcome, "whole.mp4")
    base = [*range(13), 13, 17, 21, 25, 26, 30, 34, 38]
    assert places(outcome, "base.mkv") == base
    assert pictures(outcome, "base.mkv") == pictures(outcome, "base.h264") == [whole[n] for n in base]
    assert set(pictures(outcome, "lost.mkv", "damaged")) <= set(whole)
    assert places(outcome, "lost.mkv")[-4:] == base[-4:]
    assert set(pictures(outcome, "forbidden.mkv", "damaged")) <= set(whole)
    assert set(pictures(outcome, "tangled.mkv", "damaged")) <= set(pictures(outcome, "tangled.mp4"))
    assert "in software" not in outcome.log


@pytest.mark.parametrize(
    "coding",
    [
        f"{AVC_B} -x264-params b-pyramid=none",
        OPEN_GOPS,
        REFRESH,
        f"{HEVC}:open-gop=1",
        f"{HEVC}:bframes=0:ref=1",
    ],
    ids=["closed", "open", "refresh", "hevc", "hevc_one_reference"],
)
def test_no_frame_is_wrong_whichever_one_is_missing(program, tmp_path, backend, coding):
    whole = make_clip(tmp_path / "whole.mkv", coding, FRAMES, SIZE)
    losses = range(GOP + 1, 2 * GOP + 2)
    copies = [(f"-c copy -bsf:v noise=drop=eq(n\\,{n})", tmp_path / f"{n}.mkv") for n in losses]
    ffmpeg("-i", whole, *(argument for copy in copies for argument in copy))
    outcome = program.run(GRAY, tmp_path, backend=backend)
    originals = pictures(outcome, "whole.mkv")
    for lost in losses:
        recording = outcome.recording(f"{lost}.mkv")
        found = [image.tobytes() for image in recording.images("gray")]
        assert found == [originals[place] for place in places(outcome, f"{lost}.mkv")], lost
        assert recording.status == "damaged" or len(found) == FRAMES - 1, lost
        assert len(found) >= lost, "all that were decoded before it are kept"
    if backend != "cpu":
        assert outcome.digests() == program.run(GRAY, tmp_path).digests()


def test_time_shows_a_gap_in_a_stream_without_timestamps(program, tmp_path, backend):
    drop_packets(make_clip(tmp_path / "whole.mp4", AVC_P, FRAMES, SIZE), [GOP + 2], tmp_path / "raw.h264")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    originals = pictures(outcome, "whole.mp4")
    assert pictures(outcome, "raw.h264", "damaged") == originals[: GOP + 2] + originals[2 * GOP :]
    assert places(outcome, "raw.h264") == [*range(GOP + 2), *range(2 * GOP - 1, FRAMES - 1)]


@pytest.mark.parametrize("container", ["mkv", "ts", "h264"])
def test_h264_may_begin_anywhere(program, tmp_path, backend, container):
    codings = {"closed": f"{AVC_B} -g 12", "open": f"{OPEN_GOPS} -g 12", "refresh": f"{REFRESH} -g 12"}
    codings["wrapping"] = f"{REFRESH} -g 16"  # Each refresh begins at the frame number 0.
    make_clips({tmp_path / f"{name}.mp4": coding for name, coding in codings.items()}, 48, SIZE)
    # With open GOPs, the packets from 9 on are frame 12 and the three that lead it, their reference first.
    cuts = {
        "mid_gop": ("closed", range(3), 12),
        "mid_open_gop": ("open", range(3), 12),
        "at_leaders": ("open", range(10), 24),
        "open_key": ("open", range(9), 12),
        "no_leading_reference": ("open", [*range(9), 10], 12),
        "no_leaders": ("open", [*range(9), 10, 11, 12], 12),
        "mid_refresh": ("refresh", range(3), 12 + 10),
        "refresh_begins": ("refresh", range(12), 12 + 10),
        "refresh_at_zero": ("wrapping", range(16), 32 + 10),
    }
    for name, (coding, dropped, _) in cuts.items():
        drop_packets(tmp_path / f"{coding}.mp4", dropped, tmp_path / f"{name}.{container}")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    for name, (coding, _, first) in cuts.items():
        assert pictures(outcome, f"{name}.{container}") == pictures(outcome, f"{coding}.mp4")[first:], name
        assert places(outcome, f"{name}.{container}") == list(range(48 - first)), name
    assert "in software" not in outcome.log


def test_h264_does_not_begin_at_an_intra_picture_that_later_ones_reach_past(program, tmp_path, backend):
    # Two scenes take turns. x264 marks no key frame at a change that comes so soon after the last one.
    scenes = "-vf negate=enable=gte(mod(n\\,12)\\,6)"
    coding = f"{AVC_P} {scenes} -x264-params keyint=60:min-keyint=30:scenecut=90:ref=8"
    whole = make_clip(tmp_path / "whole.mp4", coding, FRAMES, SIZE)
    cuts = {"mid_scene.ts": 3, "new_scene.ts": 6}
    for name, first in cuts.items():
        drop_packets(whole, range(first), tmp_path / name)
    outcome = program.run(GRAY, tmp_path, backend=backend)
    for name in cuts:
        assert pictures(outcome, name) == pictures(outcome, "whole.mp4")[30:], name


@pytest.mark.parametrize(
    "coding", [f"{OPEN_GOPS} -g 12", f"{HEVC}:open-gop=1:keyint=12:min-keyint=12"], ids=["h264", "hevc"]
)
def test_a_splice_at_an_open_gop_loses_only_the_pictures_that_lead_it(program, tmp_path, backend, coding):
    whole = make_clip(tmp_path / "whole.mkv", coding, FRAMES, SIZE)
    # The packets from 9 on are frame 12, the three that lead it, and so on.
    drop_packets(whole, range(9, 21), tmp_path / "led.mkv")
    drop_packets(whole, [*range(9, 21), 22, 23, 24], tmp_path / "clean.mkv")
    raw = "h264" if "x264" in coding else "hevc"
    drop_packets(whole, range(9, 21), tmp_path / f"led.{raw}")
    drop_packets(whole, range(9), tmp_path / f"late.{raw}")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    originals = pictures(outcome, "whole.mkv")
    kept = originals[:9] + originals[24:]
    assert pictures(outcome, "led.mkv", "damaged") == pictures(outcome, "clean.mkv") == kept
    assert places(outcome, f"late.{raw}") == list(range(FRAMES - 12))
    assert places(outcome, f"led.{raw}") == [*range(9), *range(12, FRAMES - 12)]


@pytest.mark.parametrize("coding", [AVC_B, f"{HEVC}:open-gop=0"], ids=["h264", "hevc"])
def test_transport_streams_may_be_joined(program, tmp_path, backend, coding):
    whole = make_clip(tmp_path / "whole.ts", coding, FRAMES, SIZE).read_bytes()
    segments = "-c copy -f segment -segment_time 0.3"
    later = "-c copy -output_ts_offset 500"
    ffmpeg("-i", tmp_path / "whole.ts", segments, tmp_path / "%d.ts", later, tmp_path / "later.ts")
    first, second, *rest = ((tmp_path / f"{n}.ts").read_bytes() for n in range(4))
    joined = {
        "segments.ts": [first, second, *rest],
        "twice.ts": [whole, whole],
        "earlier.ts": [(tmp_path / "later.ts").read_bytes(), whole],
        "unaligned.ts": [whole[-100:], whole],
        "segment_lost.ts": [first, *rest],
        "end_lost.ts": [first[:-TS_PACKET], second, *rest],
    }
    for name, parts in joined.items():
        (tmp_path / name).write_bytes(b"".join(parts))

    outcome = program.run(GRAY, *(tmp_path / name for name in ["whole.ts", *joined]), backend=backend)
    originals = pictures(outcome, "whole.ts")
    for name, times in {"segments.ts": 1, "unaligned.ts": 1, "twice.ts": 2, "earlier.ts": 2}.items():
        assert pictures(outcome, name) == times * originals, name
        assert places(outcome, name) == list(range(times * FRAMES)), name
    assert pictures(outcome, "segment_lost.ts", "damaged") == originals[:GOP] + originals[2 * GOP :]
    assert set(originals[GOP:]) <= set(pictures(outcome, "end_lost.ts", "damaged")) < set(originals)


def test_headers_without_a_picture_are_no_damage(program, tmp_path, backend):
    data = make_clip(tmp_path / "whole.h264", AVC_B, GOP, SIZE).read_bytes()
    (tmp_path / "delimiter.h264").write_bytes(data + b"\0\0\0\1\x09\xf0")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    assert pictures(outcome, "delimiter.h264") == pictures(outcome, "whole.h264")


def test_careless_metadata_in_flv_are_no_damage(program, tmp_path):
    whole = make_clip(tmp_path / "whole.mp4", AVC_P, GOP, SIZE)
    ffmpeg("-i", whole, f"-c copy -metadata comment={'x' * 2000}", tmp_path / "comment.flv")
    ffmpeg("-i", whole, "-c copy", tmp_path / "size.flv")
    data = bytearray((tmp_path / "size.flv").read_bytes())
    after_metadata = 24 + int.from_bytes(data[14:17], "big")
    data[after_metadata : after_metadata + 4] = bytes(4)  # The tag's size, once more.
    (tmp_path / "size.flv").write_bytes(data)
    outcome = program.run(GRAY, tmp_path)
    assert outcome.status == 0, outcome.log
    for name in ("comment.flv", "size.flv"):
        assert pictures(outcome, name) == pictures(outcome, "whole.mp4")


def test_long_sound_and_slow_frames_do_not_make_a_file_short(program, tmp_path):
    whole = make_clip(tmp_path / "whole.mp4", AVC_P, GOP, SIZE)
    ffmpeg("-i", whole, "-f lavfi -i sine=d=4 -c:v copy -c:a pcm_s16le", tmp_path / "sound.flv")
    ffmpeg("-r 0.2 -i", whole, "-c:v mjpeg", tmp_path / "slow.avi", VP9, tmp_path / "slow.ivf")
    (tmp_path / "cut.avi").write_bytes(
        (tmp_path / "slow.avi").read_bytes()[: packet_spans(tmp_path / "slow.avi")[-1][0] - 8]
    )
    outcome = program.run(GRAY, tmp_path)
    for name in ("sound.flv", "slow.avi", "slow.ivf"):
        assert len(pictures(outcome, name)) == GOP, name
    assert outcome.recording("cut.avi").status == "damaged"


@pytest.mark.parametrize("coding", [AVC_B, OPEN_GOPS, f"{HEVC}:open-gop=1"], ids=["closed", "open", "hevc"])
def test_timestamps_in_the_order_of_decoding_give_even_times(program, tmp_path, backend, coding):
    """They are what comes of wrapping a raw stream."""
    whole = make_clip(tmp_path / "whole.mp4", coding, FRAMES, SIZE)
    ffmpeg("-i", whole, "-c copy -bsf:v setts=ts=N*512", tmp_path / "wrapped.mp4")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    assert pictures(outcome, "wrapped.mp4") == pictures(outcome, "whole.mp4")
    assert places(outcome, "wrapped.mp4") == list(range(FRAMES))


def test_a_part_has_the_numbers_and_times_of_the_whole_after_any_start(program, tmp_path, backend):
    codings = {"h264.ts": AVC_B, "rasl.ts": f"{HEVC}:open-gop=1", "radl.ts": f"{HEVC}:open-gop=0:radl=2"}
    make_clips({tmp_path / name: coding for name, coding in codings.items()}, FRAMES, SIZE)
    for name in codings:
        data, spans = (tmp_path / name).read_bytes(), packet_spans(tmp_path / name)
        first = {"h264.ts": 3, "rasl.ts": GOP - 1, "radl.ts": GOP - 2}[name]  # The last two are key frames.
        (tmp_path / name).write_bytes(data[: spans[0][0]] + data[spans[first][0] :])
    whole, part = (program.run(GRAY, tmp_path, *start, backend=backend) for start in ([], ["--start", "0.9"]))
    for name in codings:
        expected, found = (
            [(message.frame, message.time, message["image"].tobytes()) for message in messages]
            for messages in (outcome.recording(name).messages["gray"] for outcome in (whole, part))
        )
        assert found == [frame for frame in expected if frame[1] >= 0.9], name


def test_any_coding_may_begin_in_mid_gop(program, tmp_path):
    codings = {"vp9.webm": VP9, "vp8.webm": "-c:v libvpx", "wmv2.wmv": "", "mpeg4.avi": "-c:v mpeg4 -bf 2"}
    make_clips({tmp_path / name: f"{options} -g 9" for name, options in codings.items()}, FRAMES, SIZE)
    for name in codings:
        ffmpeg("-i", tmp_path / name, "-c copy -ss 0.1 -copyinkf", tmp_path / f"late_{name}")
    outcome = program.run(GRAY, tmp_path)
    for name in codings:
        assert pictures(outcome, f"late_{name}") == pictures(outcome, name)[9:], name


def test_the_first_key_frame_may_come_later_than_probing_looks(program, tmp_path, backend):
    whole = make_clip(tmp_path / "whole.ts", f"{AVC} -g 250", 260, (64, 48))
    data, spans = whole.read_bytes(), packet_spans(whole)
    (tmp_path / "late.ts").write_bytes(data[: spans[0][0]] + data[spans[3][0] :])
    outcome = program.run(GRAY, tmp_path, backend=backend)
    assert pictures(outcome, "late.ts") == pictures(outcome, "whole.ts")[250:]
