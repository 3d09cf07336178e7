"""One short pan in many forms, whole and damaged, and what a player makes of each."""

import hashlib
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

import media
from media import ffmpeg, make_clip, make_clips, packet_middles

FRAMES = 30
RATE = 25
GOP = 10
SIZE = (200, 150)  # No multiple of a coding block, and large enough for NVDEC.
SMALLER = (176, 144)

AVC = f"-c:v libx264 -threads 1 -preset veryfast -crf 20 -g {GOP} -sc_threshold 0 -pix_fmt yuv420p"
AVC_P = f"{AVC} -bf 0"
AVC_B = f"{AVC} -bf 3 -b_strategy 0"
HEVC = (
    "-c:v libx265 -preset ultrafast -crf 20 -pix_fmt yuv420p -x265-params "
    f"log-level=none:pools=none:frame-threads=1:keyint={GOP}:min-keyint={GOP}:scenecut=0:bframes=3"
)
VP9 = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 20 -b:v 0 -pix_fmt yuv420p"
INDEX_FIRST = "-movflags faststart"

ENCODED = {
    "h264.mp4": f"{AVC_P} {INDEX_FIRST}",
    "h264_b_frames.mp4": f"{AVC_B} {INDEX_FIRST}",
    "h264_open_gop.mp4": f"{AVC_B} -x264-params open-gop=1",
    "h264_one_key_frame.mp4": f"{AVC_B} -g 100",
    "h264_one_frame.mp4": f"{AVC_P} -frames:v 1",
    "h264_full_range.mp4": f"{AVC_P} -pix_fmt yuvj420p",
    "h264_bt601.mp4": f"{AVC_P} -vf scale=out_color_matrix=bt601 -colorspace smpte170m",
    "h264_bt709.mp4": f"{AVC_P} -vf scale=out_color_matrix=bt709 -colorspace bt709",
    "h264_422.mp4": f"{AVC_P} -pix_fmt yuv422p",
    "h264_444.mp4": f"{AVC_P} -pix_fmt yuv444p",
    "h264_anamorphic.mp4": f"{AVC_P} -vf scale=150:150,setsar=4/3",
    # FFmpeg 7 would write an edit list that ends before the last frame.
    "h264_variable_rate.mp4": f"{AVC_P} -vf setpts='max(N,3*N-30)' -fps_mode passthrough -use_editlist 0",
    "hevc.mp4": f"{HEVC}:open-gop=0 {INDEX_FIRST}",
    "hevc_open_gop.mp4": f"{HEVC}:open-gop=1",
    "hevc_10_bits.mp4": f"{HEVC} -pix_fmt yuv420p10le",
    "hevc_full_range.mp4": f"{HEVC} -vf scale=out_range=pc -color_range pc",
    "hevc_444.mp4": f"{HEVC} -pix_fmt yuv444p",
    "vp9.webm": VP9,
    "vp9_full_range.webm": f"{VP9} -vf scale=out_range=pc -color_range pc",
}

# The original, and the options to copy it with.
REWRAPPED = {
    "h264.ts": ("h264.mp4", ""),
    "h264.mkv": ("h264.mp4", ""),
    "h264_b_frames.ts": ("h264_b_frames.mp4", ""),
    "h264_b_frames.mkv": ("h264_b_frames.mp4", ""),
    "hevc.ts": ("hevc.mp4", ""),
    "hevc.mkv": ("hevc.mp4", ""),
    "h264_late_start.mkv": ("h264.mp4", "-output_ts_offset 7200"),
    "h264_raw.h264": ("h264_b_frames.mp4", ""),
    "hevc_raw.hevc": ("hevc_open_gop.mp4", ""),
}

# An edit list hides the first frames of the original, which the others are built on.
EDITED = {"h264_edit_list.mp4": "h264_b_frames.mp4", "hevc_edit_list.mp4": "hevc_open_gop.mp4"}
HIDDEN_FRAMES = 4

# The upper left of the track's display matrix.
TURNED = {
    "h264_turned_90.mp4": (0, 1, -1, 0),
    "h264_turned_180.mp4": (-1, 0, 0, -1),
    "h264_turned_270.mp4": (0, -1, 1, 0),
    "h264_mirrored.mp4": (-1, 0, 0, 1),
    "h264_upside_down.mp4": (1, 0, 0, -1),
    "h264_transposed.mp4": (0, 1, 1, 0),
    "h264_transverse.mp4": (0, -1, -1, 0),
}

# The originals of damaged files. The damage lies in the second GOP.
CODINGS = ["h264", "h264_b_frames", "hevc"]
CUT = {f"cut_{coding}.{kind}": f"{coding}.{kind}" for coding in CODINGS for kind in ("mp4", "ts", "mkv")}
ZEROED = {f"zeroed_{coding}.mp4": f"{coding}.mp4" for coding in CODINGS}


@dataclass
class Playback:
    """Each frame's size on the screen, and its time."""

    sizes: list
    times: list


def _steady(frames=FRAMES, size=SIZE):
    return Playback([size] * frames, [n / RATE for n in range(frames)])


WHOLE = {
    **{name: _steady() for name in [*ENCODED, *REWRAPPED]},
    **{name: _steady(FRAMES - HIDDEN_FRAMES) for name in EDITED},
    **{name: _steady(size=SIZE if matrix[0] else SIZE[::-1]) for name, matrix in TURNED.items()},
    "h264_one_frame.mp4": _steady(1),
    "h264_variable_rate.mp4": Playback(_steady().sizes, [max(n, 3 * n - 30) / RATE for n in range(FRAMES)]),
    "h264_size_change.h264": Playback([SIZE] * FRAMES + [SMALLER] * GOP, _steady(FRAMES + GOP).times),
}


def provide(store, make, *recipes):
    """Returns the folder that `make` fills, made now unless `store` has it from these very files."""
    recipe = b"".join(Path(file).read_bytes() for file in (__file__, media.__file__, *recipes))
    folder = store.resolve() / hashlib.sha256(recipe).hexdigest()[:12]
    if not folder.is_dir():
        store.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            make(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise a parallel run was first.
                    raise
    return folder


def make_whole_and_damaged(folder):
    _make_whole(folder / "whole")
    _make_damaged(folder / "damaged", folder / "whole")


def _make_whole(folder):
    folder.mkdir(parents=True)
    make_clips({folder / name: encoding for name, encoding in ENCODED.items()}, FRAMES, SIZE)
    for name, (original, options) in REWRAPPED.items():
        ffmpeg("-i", folder / original, "-c copy", options, folder / name)
    for name, original in EDITED.items():
        ffmpeg(f"-ss {HIDDEN_FRAMES / RATE} -i", folder / original, "-c copy", folder / name)
    for name, matrix in TURNED.items():
        (folder / name).write_bytes(_with_display_matrix((folder / "h264.mp4").read_bytes(), *matrix))
    changing = make_clip(folder / "h264_size_change.h264", AVC_B, GOP, SMALLER)
    changing.write_bytes((folder / "h264_raw.h264").read_bytes() + changing.read_bytes())


def _with_display_matrix(mp4, a, b, c, d):
    """FFmpeg 5 cannot write a mirror, so the track's header is changed directly."""

    def pack(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    before, marker, track = mp4.partition(b"tkhd")
    assert pack(1, 0, 0, 1) in track
    return before + marker + track.replace(pack(1, 0, 0, 1), pack(a, b, c, d), 1)


def _make_damaged(folder, whole):
    folder.mkdir()
    middles = {original: packet_middles(whole / original) for original in CUT.values()}
    for name, original in CUT.items():
        (folder / name).write_bytes((whole / original).read_bytes()[: middles[original][GOP + 5]])
    for name, original in ZEROED.items():
        data = bytearray((whole / original).read_bytes())
        start, end = middles[original][GOP + 1], middles[original][GOP + 3]
        data[start:end] = bytes(end - start)
        (folder / name).write_bytes(data)
