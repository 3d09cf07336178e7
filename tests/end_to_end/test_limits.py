"""Large inputs work and oversized ones are refused, both within a cap on memory."""

import struct

import cv2
import numpy as np
import pytest

from clips import provide
from media import ON_TWO_CORES, ffmpeg
from running import graph_of, is_sanitized
from stills import encode, gray_tiff, png_of, write_files

STILL = (12000, 8400)
VIDEO = (7680, 4320)
CORNER = graph_of(
    "corner, features",
    small="type: resize, input: frame, max_side: 1200",
    corner="type: crop, input: small, x: 1190",
    features="type: sift, input: gray",
)
# Too wide, too tall, and too many pixels.
HUGE = [(40000, 16), (16, 40000), (16000, 16000), (30000, 30000), (60000, 60000)]


@pytest.fixture(scope="module")
def capped(program, skysift_bin):
    """Runs a graph on two cores, since each thread's stack counts, with so many MiB of memory."""
    if is_sanitized(skysift_bin):
        pytest.skip("a sanitizer reserves more memory than any cap allows")

    def run(mebibytes, graph, *inputs, **options):
        limits = [f"--data={mebibytes << 20}", f"--stack={8 << 20}"]
        return program.run(graph, *inputs, under=[*ON_TWO_CORES, "prlimit", *limits], **options)

    return run


def make_large(folder):
    """Dark, with a square near the lower right corner and a smaller one in that corner."""
    picture = np.full((*STILL[::-1], 3), 32, np.uint8)
    picture[-400:-100, -400:-100] = picture[-80:, -80:] = 255
    cv2.imwrite(str(folder / "still.jpg"), picture)
    width, height = VIDEO
    luma = picture[-height:, -width:, 0].tobytes()
    frames = (luma + b"\x80" * (len(luma) // 2)) * 3
    raw = f"-f rawvideo -pix_fmt yuvj420p -s {width}x{height} -i -"
    ffmpeg(raw, "-c:v libx264 -preset ultrafast", folder / "video.mp4", stdin=frames)


@pytest.fixture(scope="module")
def large(store):
    return provide(store, make_large, __file__)


@pytest.mark.parametrize(("name", "size", "frames"), [("still.jpg", STILL, 1), ("video.mp4", VIDEO, 3)])
def test_100_megapixels_and_8k_work(capped, large, name, size, frames):
    outcome = capped(3072, CORNER, large / name)
    assert outcome.status == 0, outcome.log
    recording = outcome.recording(name)
    assert [(message.width, message.height) for message in recording.messages["corner"]] == [size] * frames
    for corner, features in zip(recording.images("corner"), recording.messages["features"], strict=True):
        assert corner[0, -1].max() < 40 and corner[-1, -1].min() > 250
        assert np.linalg.norm(features["xy"] - (np.array(size) - 250), axis=1).min() < 20


def declared_jpeg(width, height):
    before, marker, rest = encode(".jpg", np.zeros((16, 16), np.uint8)).partition(b"\xff\xc0")
    return before + marker + rest[:3] + struct.pack(">HH", height, width) + rest[7:]


def declared_h264(width, height):
    """Baseline parameter sets, and the start of a key frame."""

    def number(value):
        return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)

    def unit(header, bits):
        bits += "1" + "0" * (-(len(bits) + 1) % 8)
        return b"\0\0\0\1" + header + int(bits, 2).to_bytes(len(bits) // 8, "big")

    sequence = "".join(map(number, (0, 0, 2, 1))) + "0" + number(width // 16 - 1) + number(height // 16 - 1)
    frame = number(0) + number(7) + number(0) + "0000" + number(0) + "00" + number(0) + "00100111" * 40
    return (
        unit(b"\x67\x42\xc0\x3e", sequence + "1100")
        + unit(b"\x68", "1100111000111000")
        + unit(b"\x65", frame)
    )


DECLARING = {
    "png": lambda *size: png_of(size, 2, np.zeros((1, 3), np.uint8)),
    "jpg": declared_jpeg,
    "tif": lambda *size: gray_tiff(size, bytes(100)),
    "bmp": lambda *size: b"BM" + struct.pack("<I4xIIiiHH24x", 154, 54, 40, *size, 1, 24) + bytes(100),
    "pgm": lambda *size: b"P5 %d %d 255\n" % size + bytes(100),
    "h264": declared_h264,
    "y4m": lambda *size: b"YUV4MPEG2 W%d H%d F25:1 C420\nFRAME\n" % size + bytes(100),
}


@pytest.fixture(scope="module")
def refusals(capped, tmp_path_factory):
    files = {f"{w}x{h}.{kind}": make(w, h) for kind, make in DECLARING.items() for w, h in HUGE}
    files["small.png"] = encode(".png", np.zeros((16, 16), np.uint8))
    # FFmpeg takes about 100 MiB to probe the 256-megapixel H.264 file, whose picture would take 366 more.
    return capped(320, graph_of("frame"), write_files(tmp_path_factory.mktemp("huge") / "in", files))


@pytest.mark.parametrize("kind", DECLARING)
def test_a_tiny_file_that_declares_a_huge_picture_is_refused(refusals, kind):
    assert refusals.status == 1
    assert len(refusals.recording("in").images("frame")) == 1
    for width, height in HUGE:
        (cause,) = refusals.errors_about(f"{width}x{height}.{kind}")
        assert f"{width}x{height} is past the limit of 32768 pixels a side and 250 megapixels" in cause


def test_a_run_that_is_refused_a_thread_ends_and_says_so(capped, clip):
    # A thread's stack takes 8 MiB, so each of these caps refuses another thread.
    outcomes = [capped(mebibytes, graph_of("gray"), clip) for mebibytes in range(36, 116, 8)]
    refused = [outcome for outcome in outcomes if "cannot start a thread" in outcome.log]
    assert len(refused) >= 3
    assert {outcome.status for outcome in refused} == {1}


def test_a_stage_that_would_make_a_huge_picture_is_refused(capped, clips):
    graph = graph_of("huge", huge="type: resize, input: gray, width: 30000")
    outcome = capped(200, graph, clips / "whole/h264.mp4")
    assert outcome.status == 1
    assert 'stage "huge": a picture of 30000x22500 is past the limit' in outcome.log


def test_running_out_of_memory_fails_that_input_alone(capped, large, clips):
    outcome = capped(
        200,
        CORNER.replace("1190", "0"),
        large / "still.jpg",
        clips / "whole/h264.mp4",
    )
    assert (outcome.status, outcome.sources()) == (1, ["h264.mp4"]), outcome.log
    (cause,) = outcome.errors_about("still.jpg")
    assert "memory" in cause


def section(name, count):
    return f"{name}:\n" + "".join(f"  n{n}: {{}}\n" for n in range(count))


OVERSIZED = {
    "256 KiB": "#" * 300_000,
    "16 levels": "[" * 100_000,
    "limit of 256": section("stages", 257),
    "limit of 64": section("sinks", 65),
    "limit of 4096": section("sources", 4097),
    "50000 values": "- &a0 x\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    "1024 KiB of text": f"- &a {'x' * 100_000}\n" + "- *a\n" * 20_000,
}


@pytest.mark.parametrize("limit", OVERSIZED)
def test_an_oversized_graph_is_refused(capped, limit):
    outcome = capped(100, OVERSIZED[limit])
    assert outcome.status == 2
    assert limit in outcome.log


def test_an_input_that_ran_out_of_memory_part_way_is_done_again(capped, large, tmp_path):
    small = encode(".png", np.zeros((16, 16), np.uint8))
    files = {"1.png": small, "2.jpg": (large / "still.jpg").read_bytes(), "3.png": small[:30]}
    folder, out = write_files(tmp_path / "in", files), tmp_path / "out"
    graph = graph_of("small", small="type: resize, input: frame, max_side: 16")

    short = capped(200, graph, folder, "--damaged-status", "3", out=out)
    assert short.status == 1 and "out of memory" in short.log
    assert len(short.recording("in").images("small")) == 1

    ample = capped(3072, graph, folder, "--damaged-status", "3", out=out)
    assert ample.status == 3, ample.log
    assert len(ample.recording("in").images("small")) == 2
