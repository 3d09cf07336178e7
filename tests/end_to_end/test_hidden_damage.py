"""Damage that FFmpeg's libraries pass over in silence, and interlaced pictures."""

import re

import numpy as np
import pytest

from clips import AVC_B, AVC_P, GOP, HEVC, RATE
from media import ffmpeg, make_clip, make_clips, packet_middles, packet_spans, texture
from running import GRAY, GRAY_AND_COLOR
from videos import PLAIN, pictures_of

FRAMES = 30
SIZE = (192, 192)
HIT = GOP + 4  # The frame that is damaged.
START_CODE = b"\0\0\1"
FORMATS = {
    "a.y4m": "-pix_fmt yuv420p",
    "a.ogv": f"-g {GOP} -page_duration 40000",
    "a.gif": "",
    "a.dv": "-s 720x576 -pix_fmt yuv420p -frames:v 4",
    "a.mxf": f"-g {GOP} -bf 0",
}


def by_place(outcome, name):
    messages = outcome.recording(name).messages["gray"]
    return {round(message.time * RATE): message["image"].tobytes() for message in messages}


def right_frames_of_damaged(outcome, name, original):
    assert outcome.recording(original).status == "complete"
    assert outcome.recording(name).status == "damaged", name
    found, expected = by_place(outcome, name), by_place(outcome, original)
    assert [place for place in found if found[place] != expected[place]] == [], name
    return set(found)


def test_a_cut_file_is_damaged_in_every_format(program, tmp_path):
    make_clips({tmp_path / name: options for name, options in FORMATS.items()}, FRAMES, SIZE)
    cuts = {}
    for name in FORMATS:
        data = (tmp_path / name).read_bytes()
        cuts[f"inside_{name}"] = name, data[: len(data) * 5 // 8]
        if name in ("a.ogv", "a.gif", "a.mxf"):  # The others do not say how many frames there should be.
            cuts[f"between_{name}"] = name, data[: packet_spans(tmp_path / name)[HIT][0]]
    for name, (_, data) in cuts.items():
        (tmp_path / name).write_bytes(data)
    outcome = program.run(GRAY, *(tmp_path / name for name in [*FORMATS, *cuts]))
    for name, (original, _) in cuts.items():
        assert right_frames_of_damaged(outcome, name, original)


def test_a_transport_stream_is_read_past_a_long_blank_stretch(program, tmp_path):
    whole = make_clip(tmp_path / "whole.ts", AVC_P, 200, SIZE)  # Longer than is read to probe it.
    data, at = whole.read_bytes(), packet_spans(whole)[185][0]
    (tmp_path / "blank.ts").write_bytes(data[:at] + bytes(188 * 1000) + data[at:])
    places = right_frames_of_damaged(program.run(GRAY, tmp_path), "blank.ts", "whole.ts")
    assert places >= {*range(180), *range(190, 200)}


def test_video_that_goes_on_in_another_stream_is_not_dropped_in_silence(program, tmp_path):
    first = make_clip(tmp_path / "first.ts", AVC_P, 200, SIZE)
    ffmpeg("-i", first, "-c copy -mpegts_start_pid 0x300 -mpegts_pmt_start_pid 0x400", tmp_path / "second.ts")
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + (tmp_path / "second.ts").read_bytes())
    (error,) = program.run(GRAY, tmp_path / "joined.ts").errors_about("joined.ts")
    byte = int(re.search(r"another stream near byte (\d+)", error)[1])
    assert byte == pytest.approx(first.stat().st_size, abs=1000)


@pytest.mark.parametrize("encoding", [AVC_P, f"{HEVC}:bframes=0:open-gop=0"], ids=["h264", "hevc"])
def test_frames_that_are_built_on_a_missing_one_are_left_out(program, tmp_path, backend, encoding):
    whole = make_clip(tmp_path / "whole.mkv", encoding, FRAMES, SIZE)
    for lost in (GOP, HIT):
        ffmpeg("-i", whole, f"-c copy -bsf:v noise=drop=eq(n\\,{lost})", tmp_path / f"{lost}.mkv")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    for lost in (GOP, HIT):
        places = right_frames_of_damaged(outcome, f"{lost}.mkv", "whole.mkv")
        assert places == {*range(lost), *range(2 * GOP, FRAMES)}


def test_the_last_frames_after_an_open_start_are_kept(program, tmp_path, backend):
    whole = make_clip(tmp_path / "whole.ts", f"{AVC_B} -g 12 -x264-params open-gop=1", 28, SIZE)
    data, spans = whole.read_bytes(), packet_spans(whole)
    last_key = spans[21][0]  # Frame 24, which three others lead.
    (tmp_path / "end.ts").write_bytes(data[: spans[0][0]] + data[last_key:])
    outcome = program.run(GRAY, tmp_path, backend=backend)
    assert outcome.recording("end.ts").status == "complete"
    assert list(by_place(outcome, "end.ts").values()) == list(by_place(outcome, "whole.ts").values())[24:]


def test_damage_shows_in_a_picture_that_an_edit_list_hides(program, tmp_path, backend):
    whole = make_clip(tmp_path / "whole.mp4", AVC_P, FRAMES, SIZE)
    edited = tmp_path / "edited.mp4"
    ffmpeg(f"-ss {4 / RATE} -i", whole, "-c copy", edited)
    data, middle = bytearray(edited.read_bytes()), packet_middles(edited)[0]
    data[middle : middle + 64] = np.random.default_rng(1).integers(4, 256, 64, np.uint8).tobytes()
    edited.write_bytes(data)
    outcome = program.run(GRAY, tmp_path, backend=backend)
    assert outcome.recording("edited.mp4").status == "damaged"
    found, originals = (list(by_place(outcome, name).values()) for name in ("edited.mp4", "whole.mp4"))
    assert found == originals[GOP:]


def test_an_hevc_picture_that_lacks_a_slice_is_damaged(program, tmp_path):
    sliced = f"{HEVC}:bframes=0:open-gop=0:slices=3:pools=2:wpp=1"
    data = make_clip(tmp_path / "whole.hevc", sliced, FRAMES, SIZE).read_bytes()
    starts = [match.start() for match in re.finditer(START_CODE, data)]
    slices = [n for n, start in enumerate(starts) if data[start + len(START_CODE)] >> 1 < 32]
    assert len(slices) == 3 * FRAMES
    for n in range(3):
        unit = slices[3 * HIT + n]
        (tmp_path / f"{n}.hevc").write_bytes(data[: starts[unit]] + data[starts[unit + 1] :])
    outcome = program.run(GRAY, tmp_path)
    originals = set(by_place(outcome, "whole.hevc").values())
    for n in range(3):
        assert outcome.recording(f"{n}.hevc").status == "damaged"
        found = set(by_place(outcome, f"{n}.hevc").values())
        assert found <= originals and len(found) >= 2 * GOP


def test_an_hevc_picture_is_checked_against_its_hash(program, tmp_path):
    whole = make_clip(tmp_path / "whole.mp4", f"{HEVC}:bframes=0:open-gop=0:hash=1", FRAMES, SIZE)
    data = bytearray(whole.read_bytes())
    data[sum(packet_spans(whole)[HIT]) - 8] ^= 1  # The hash ends the packet.
    (tmp_path / "hash.mp4").write_bytes(data)
    for seed in range(8):
        data = bytearray(whole.read_bytes())
        data[packet_middles(whole)[GOP] + 7 * seed] ^= 1 << seed
        (tmp_path / f"{seed}.mp4").write_bytes(data)
    outcome = program.run(GRAY, tmp_path)
    assert HIT not in right_frames_of_damaged(outcome, "hash.mp4", "whole.mp4")
    for seed in range(8):
        right_frames_of_damaged(outcome, f"{seed}.mp4", "whole.mp4")


@pytest.mark.parametrize(("order", "pixels"), [("tff", "yuv420p"), ("bff", "yuv422p10le")])
def test_an_interlaced_frame_shows_the_moment_of_its_first_field(program, tmp_path, backend, order, pixels):
    ground = texture(SIZE[0] + 12, SIZE[1] // 4).repeat(4, axis=0)
    first, second = ground[:, :-12], ground[:, 12:]
    woven = first.copy()
    later_rows = slice(1 if order == "tff" else 0, None, 2)
    woven[later_rows] = second[later_rows]
    source = f"-f rawvideo -pix_fmt rgb24 -s {SIZE[0]}x{SIZE[1]} -i -"
    fields = f"-vf setfield={order},scale=interl=1 -pix_fmt {pixels} -flags +ildct -c:v libx264 -crf 4"
    ffmpeg(source, fields, tmp_path / "woven.mp4", stdin=woven.tobytes() * 2)

    shown = program.run(GRAY_AND_COLOR, tmp_path, backend=backend).recording("woven.mp4").images("frame")[0]
    written = pictures_of(program.run(PLAIN, tmp_path, backend=backend).out / "woven.mp4.out.mp4")[0]
    combs = np.abs(woven.astype(int) - first).mean()
    for picture in (shown, written):
        assert np.abs(picture.astype(int) - first).mean() < combs / 2.5


@pytest.mark.parametrize(
    "coding",
    [f"{HEVC}:open-gop=0", f"{HEVC}:open-gop=1", AVC_B, f"-c:v mpeg4 -g {GOP}"],
    ids=["hevc", "hevc_open", "h264", "mpeg4"],
)
def test_a_recording_that_joins_in_mid_gop_has_no_made_up_frames(program, tmp_path, backend, coding):
    whole = make_clip(tmp_path / "whole.mkv", coding, FRAMES, SIZE)
    ffmpeg("-i", whole, "-c", "copy", "-copyinkf", "-bsf:v", "noise=drop=lt(n\\,3)", tmp_path / "late.mkv")
    outcome = program.run(GRAY, tmp_path, backend=backend)
    expected, found = (outcome.recording(name).images("gray") for name in ("whole.mkv", "late.mkv"))
    assert outcome.recording("late.mkv").status == "complete"
    assert np.array_equal(found, expected[GOP:])
