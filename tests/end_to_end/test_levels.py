"""Full range has its white at all bits set, in every depth, decoder and graph."""

import json

import numpy as np
import pytest

from clips import provide
from media import ffmpeg
from running import GRAY, GRAY_AND_COLOR, graph_of
from stills import encode, write_files

SIDE = 256
LOSSLESS_HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=none:lossless=1"
# The bits, the pixel format and the coding of each.
RAMPS = {
    "8.mp4": (8, "yuv420p", LOSSLESS_HEVC),
    "10.mp4": (10, "yuv420p10le", LOSSLESS_HEVC),
    "12.mp4": (12, "yuv420p12le", LOSSLESS_HEVC),
    "10.mkv": (10, "yuv420p10le", "-c:v ffv1"),
    "16.mkv": (16, "yuv420p16le", "-c:v ffv1"),
}
DEEP = graph_of(
    "gray, frame, deep, narrow",
    deep="type: grayscale, input: frame, bits: 16",
    narrow="type: grayscale, input: deep",
)


def planes_of(bits):
    """Y with every sample, and U and V with ramps from end to end."""
    luma = np.arange(SIDE**2).reshape(SIDE, SIDE) % 2**bits
    chroma = np.arange(SIDE**2 // 4).reshape(SIDE // 2, -1) * 2**bits // (SIDE**2 // 4)
    return luma, chroma, chroma.T


def make_ramps(folder):
    for name, (bits, pixels, coding) in RAMPS.items():
        raw = b"".join(plane.astype("u1" if bits == 8 else "<u2").tobytes() for plane in planes_of(bits))
        source = f"-f rawvideo -pix_fmt {pixels} -color_range pc -colorspace bt709 -s {SIDE}x{SIDE} -i -"
        ffmpeg(source, coding, "-color_range pc -colorspace bt709", folder / name, stdin=raw)


@pytest.fixture(scope="module")
def ramps(store):
    return provide(store, make_ramps, __file__)


def shares_of(bits):
    """Y from 0 to 1, and U and V from -0.5 to 0.5."""
    luma, *chromas = planes_of(bits)
    return [plane / (2**bits - 1) for plane in (luma, *(chroma - 2 ** (bits - 1) for chroma in chromas))]


def nearest_gray(bits, white=255):
    return np.rint(shares_of(bits)[0] * white)


def color_of(bits):
    luma, *chromas = shares_of(bits)
    u, v = (chroma.repeat(2, 0).repeat(2, 1) for chroma in chromas)
    red, blue = luma + 1.5748 * v, luma + 1.8556 * u
    green = (luma - 0.2126 * red - 0.0722 * blue) / 0.7152
    return 255 * np.dstack([red, green, blue]).clip(0, 1)


@pytest.mark.parametrize("graph", [GRAY, GRAY_AND_COLOR, DEEP], ids=["gray", "color", "deep"])
def test_every_sample_of_a_video_gives_its_nearest_level(program, ramps, backend, graph):
    outcome = program.run(graph, ramps, backend=backend)
    for name, (bits, _, _) in RAMPS.items():
        recording = outcome.recording(name)
        assert np.array_equal(recording.images("gray"), [nearest_gray(bits)]), name
        if graph != GRAY:
            assert np.abs(recording.images("frame")[0] - color_of(bits)).max() < 0.501, name
        if graph == DEEP:
            white = 65535 if bits > 8 else 65280
            assert np.array_equal(recording.images("deep"), [nearest_gray(bits, white)]), name
            assert np.array_equal(recording.images("narrow"), [nearest_gray(bits)]), name


@pytest.mark.parametrize("to_bits", [8, 10])
def test_an_encoder_gets_the_nearest_samples(program, ramps, backend, to_bits):
    stages = {
        "gray": {"type": "grayscale", "input": "frame"},
        "planes": {"type": "yuv", "bits": to_bits},
        "of_gray": {"type": "yuv", "input": "gray", "bits": to_bits},
    }
    sinks = {"archive": {"type": "record", "input": ["planes", "of_gray"]}}
    outcome = program.run(json.dumps({"stages": stages, "sinks": sinks}), ramps, backend=backend)
    white, neutral = 2**to_bits - 1, 2 ** (to_bits - 1)
    for name, (bits, _, _) in RAMPS.items():
        messages = outcome.recording(name).messages
        for plane, share, zero in zip("yuv", shares_of(bits), (0, neutral, neutral), strict=True):
            expected = np.rint(zero + share * white).clip(0, white)
            assert np.array_equal(messages["planes"][0][plane], expected), (name, plane)
        assert np.array_equal(messages["of_gray"][0]["y"], np.rint(nearest_gray(bits) / 255 * white)), name


@pytest.mark.parametrize("names", [("10.mp4", "10.mkv"), ("8.mp4", "12.mp4")], ids=["alike", "unlike"])
@pytest.mark.parametrize("graph", [GRAY, GRAY_AND_COLOR], ids=["gray", "color"])
def test_each_view_of_a_pair_keeps_its_levels(program, ramps, backend, graph, names):
    outcome = program.run(graph, "--pair", ramps / names[0], ramps / names[1], backend=backend)
    (source,) = outcome.sources()
    expected = np.hstack([nearest_gray(RAMPS[name][0]) for name in names])
    assert np.array_equal(outcome.recording(source).images("gray"), [expected])


@pytest.mark.parametrize("bits", [10, 12])
def test_gray_that_needs_converting_keeps_its_levels(program, tmp_path, bits):
    source = f"-f rawvideo -pix_fmt gray{bits}be -s {SIDE}x{SIDE} -i -"
    ffmpeg(source, "-c copy", tmp_path / "ramp.nut", stdin=planes_of(bits)[0].astype(">u2").tobytes())
    recording = program.run(DEEP, tmp_path / "ramp.nut").recording("ramp.nut")
    assert np.array_equal(recording.images("gray"), [nearest_gray(bits)])
    assert np.array_equal(recording.images("deep"), [nearest_gray(bits, 65535)])


def test_deep_stills_are_no_brighter_where_their_depth_is_kept(program, tmp_path, backend):
    gray = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    color = np.dstack([gray, gray.T, ~gray])
    files = {"color.png": encode(".png", color), "gray.png": encode(".png", gray)}
    recording = program.run(DEEP, write_files(tmp_path / "in", files), backend=backend).recording("in")
    of_color, of_gray = recording.images("frame")
    assert np.abs(of_color - color / 257).max() < 0.51
    assert np.array_equal(of_gray, np.dstack([np.rint(gray / 257)] * 3))
    for stage in ("gray", "narrow"):
        of_color, of_gray = recording.images(stage)
        assert np.abs(of_color - color @ (0.299, 0.587, 0.114) / 257).max() < 0.51, stage
        assert np.array_equal(of_gray, np.rint(gray / 257)), stage
