"""Clips that are joined, change on the way, or are damaged in ways that only a decoder or a header shows."""

import numpy as np

from clips import AVC_B, AVC_P, GOP, HEVC, INDEX_FIRST, SIZE, SMALLER
from media import ffmpeg, make_clips, packet_middles, packet_spans

FRAMES = 80
TS_PACKET = 188

ORIGINALS = {
    "h264.mp4": f"{AVC_B} {INDEX_FIRST}",
    "h264_open_gop.mp4": f"{AVC_B} -x264-params open-gop=1",
    "h264_cavlc.mp4": f"{AVC_P} -coder cavlc",
    "h264.mkv": AVC_B,
    "h264.ts": AVC_B,
    "hevc_open_gop.mp4": f"{HEVC}:open-gop=1",
    "refresh.ts": f"{AVC_P} -x264-params intra-refresh=1",
    "h264.avi": AVC_P,
    "mjpeg.avi": "-c:v mjpeg",
    "h264.flv": AVC_P,
    "mpeg4.avi": f"-c:v mpeg4 -g {GOP}",
    "mjpeg.mkv": "-c:v mjpeg",
    "wmv2.wmv": f"-c:v wmv2 -g {GOP} -packet_size 200",
}
SCRAMBLED = list(ORIGINALS)[:6]  # The second GOP is damaged inside its pictures, where no demuxer looks.
CUT = ["h264.avi", "mjpeg.avi", "h264.flv"]  # In frame CUT_FRAME.
CUT_FRAME = 25
BLANKED = [*CUT, "mpeg4.avi", "mjpeg.mkv", "wmv2.wmv"]  # Zeros run from inside a frame into a later one.
BLANKS = {
    "early": (2, 4),
    "late": (65, 67),
    "last": (FRAMES - 3, FRAMES - 1),
}  # Probing reads the early ones.
LOSSES = [13, 20, 27, 35]  # refresh.ts lacks a transport packet in one of these frames.

PART_FRAMES = 2 * GOP
PARTS = {
    "first.ts": f"{HEVC}:open-gop=0",
    "second.ts": f"{HEVC}:open-gop=0:ctu=16:signhide=1:sao=1",
    "square.h264": f"{AVC_P} -vf setsar=1",
    "wide.h264": f"{AVC_P} -vf setsar=2",
    "smaller.h264": f"{AVC_P} -vf scale={SMALLER[0]}:{SMALLER[1]},setsar=1",
}


def make_all(folder):
    for name in ("originals", "scrambled", "damaged", "parts", "joined"):
        (folder / name).mkdir()
    make_clips({folder / "originals" / name: options for name, options in ORIGINALS.items()}, FRAMES, SIZE)
    make_clips({folder / "parts" / name: options for name, options in PARTS.items()}, PART_FRAMES, SIZE)
    _scramble(folder / "originals", folder / "scrambled")
    _cut(folder / "originals", folder / "damaged")
    _blank(folder / "originals", folder / "damaged")
    _join(folder / "parts", folder / "joined")


def _scramble(originals, folder):
    random = np.random.default_rng(1)
    for name in SCRAMBLED:
        data = bytearray((originals / name).read_bytes())
        for offset, size in packet_spans(originals / name)[GOP : GOP + 7]:
            middle = offset + size // 2
            if name.startswith("hevc"):
                # Random bytes often pass for HEVC. This slice header names parameters that cannot exist.
                data[offset + 6 : offset + 8] = b"\x81\xff"
            else:
                # In a transport stream, the middle of a packet's 188 bytes holds no header.
                start = middle // TS_PACKET * TS_PACKET + 100 if name.endswith(".ts") else middle - 8
                data[start : start + 16] = random.integers(4, 256, 16, np.uint8).tobytes()
        (folder / name).write_bytes(data)


def _cut(originals, folder):
    for name in CUT:
        data = (originals / name).read_bytes()
        (folder / name).write_bytes(data[: packet_middles(originals / name)[CUT_FRAME]])
    data, middles = (originals / "refresh.ts").read_bytes(), packet_middles(originals / "refresh.ts")
    for frame in LOSSES:
        start = middles[frame] // TS_PACKET * TS_PACKET
        (folder / f"refresh_{frame}.ts").write_bytes(data[:start] + data[start + TS_PACKET :])


def _blank(originals, folder):
    for name in BLANKED:
        middles = packet_middles(originals / name)
        for place, (first, last) in BLANKS.items():
            data = bytearray((originals / name).read_bytes())
            data[middles[first] : middles[last]] = bytes(middles[last] - middles[first])
            (folder / f"{place}_{name}").write_bytes(data)
    # With a chunk of sound before it, nothing but the index tells of the first frame.
    sound = "-f lavfi -i sine=d=1 -map 1:a -map 0:v -c:v copy -c:a pcm_s16le"
    ffmpeg("-i", originals / "mjpeg.avi", sound, folder / "first_mjpeg.avi")
    data = bytearray((folder / "first_mjpeg.avi").read_bytes())
    start, size = packet_spans(folder / "first_mjpeg.avi")[0]
    data[start - 8 : start + size] = bytes(8 + size)
    (folder / "first_mjpeg.avi").write_bytes(data)


def _join(parts, folder):
    for name, second in {"aspect.h264": "wide.h264", "size.h264": "smaller.h264"}.items():
        (folder / name).write_bytes((parts / "square.h264").read_bytes() + (parts / second).read_bytes())
    ffmpeg("-r 25 -i", folder / "aspect.h264", "-c copy", folder / "aspect.ts")

    # The joined file's header has the first clip's parameter sets, and the second's come in its stream.
    (parts / "list").write_text("file first.ts\nfile second.ts\n")
    ffmpeg("-f concat -i", parts / "list", "-c copy", folder / "hevc.mp4")
