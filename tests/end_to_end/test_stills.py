"""Stills and folders of them, against the pictures that were written or OpenCV's reading of them."""

from itertools import product

import cv2
import numpy as np
import pytest

from media import ffmpeg, largest_difference, texture
from running import GRAY_AND_COLOR
from stills import (
    decode,
    encode,
    filtered_png,
    gray_tiff,
    palette_png,
    turned_png,
    turned_webp,
    with_orientation,
    write_files,
)

PICTURE = texture(75, 49)
GRAY_PICTURE = cv2.cvtColor(PICTURE, cv2.COLOR_RGB2GRAY)
GRAY_AS_RGB = np.dstack([GRAY_PICTURE] * 3)
PALETTE = np.random.default_rng(2).integers(256, size=(256, 3), dtype=np.uint8)
JPEG = encode(".jpg", PICTURE)
PROGRESSIVE = encode(".jpg", PICTURE, cv2.IMWRITE_JPEG_PROGRESSIVE, 1)
PNG = encode(".png", PICTURE)
JPEG_TOLERANCE = 6  # OpenCV interpolates the chroma, and we repeat it.

IN_NATURAL_ORDER = ["1.png", "a2.png", "A10.PNG", "a10b.png", "DJI_0009.png", "DJI_10.png", "DJI_0100.png"]
SIZES = [(64, 48), (64, 48), (1, 1), (33, 71), (64, 48), (301, 7)]

# Each file's bytes, the picture in it, and how far ours may differ.
COMMON_FORMS = {
    "rgb.png": (encode(".png", PICTURE), PICTURE, 0),
    "gray.png": (encode(".png", GRAY_PICTURE), GRAY_AS_RGB, 0),
    "palette.png": (palette_png(GRAY_PICTURE, PALETTE), PALETTE[GRAY_PICTURE], 0),
    "alpha.png": (encode(".png", np.dstack([PICTURE, GRAY_PICTURE[::-1]])), PICTURE, 0),
    "png_by_another_name.jpg": (encode(".png", PICTURE), PICTURE, 0),
    "rgb.ppm": (encode(".ppm", PICTURE), PICTURE, 0),
    "gray.pgm": (encode(".pgm", GRAY_PICTURE), GRAY_AS_RGB, 0),
    "baseline.JPG": (JPEG, decode(JPEG), JPEG_TOLERANCE),
    "padded.jpg": (JPEG + bytes(999), decode(JPEG), JPEG_TOLERANCE),
    "progressive.jpeg": (PROGRESSIVE, decode(JPEG), JPEG_TOLERANCE),
    "gray.jpg": (encode(".jpg", GRAY_PICTURE), decode(encode(".jpg", GRAY_PICTURE)), 1),
}

# What each EXIF orientation asks of a viewer.
TURNS = {
    1: lambda picture: picture,
    2: np.fliplr,
    3: lambda picture: np.rot90(picture, 2),
    4: np.flipud,
    5: lambda picture: picture.swapaxes(0, 1),
    6: lambda picture: np.rot90(picture, -1),
    7: lambda picture: np.rot90(picture, 2).swapaxes(0, 1),
    8: np.rot90,
}


@pytest.fixture(scope="module")
def survey(program, backend, tmp_path_factory):
    """One run over a folder for each subject."""
    files = {
        **{f"forms/{name}": data for name, (data, _, _) in COMMON_FORMS.items()},
        **{f"day1/order/{name}": encode(".png", PICTURE + n) for n, name in enumerate(IN_NATURAL_ORDER)},
        **{f"turned/{n}.jpg": with_orientation(JPEG, n) for n in range(1, 9)},
        **{f"sizes/{n}.png": encode(".png", texture(*size, seed=n)) for n, size in enumerate(SIZES)},
        "cut/1.jpg": JPEG,
        "cut/2.jpg": JPEG[: len(JPEG) * 2 // 3],
        "cut/3.jpg": JPEG,
        "cut/4.jpg": b"",
        "cut/5.jpg": b"Not a picture",
        "cut/6.jpg": JPEG[: len(JPEG) * 2 // 3].ljust(len(JPEG), b"\0"),
        "cut/7.tif": gray_tiff((75, 49), encode(".jpg", GRAY_PICTURE), compression=7),
        "cut/8.png": PNG[:5000] + bytes([PNG[5000] ^ 1]) + PNG[5001:],
        "cut/9.png": PNG[:5000],
        "cut/between_scans.jpg": PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xda")],
        "top.jpg": JPEG,
        "._top.jpg": b"Left by macOS",
        "notes.txt": b"Not an input",
    }
    folder = write_files(tmp_path_factory.mktemp("stills") / "survey", files)
    return program.run(GRAY_AND_COLOR, folder, backend=backend)


def assert_shows(recording, file, expected, tolerance=0):
    (color,) = [message for message in recording.messages["frame"] if message.file == file]
    assert (color.height, color.width) == expected.shape[:2]
    assert largest_difference(color["image"], expected) <= tolerance
    gray = cv2.cvtColor(np.ascontiguousarray(expected), cv2.COLOR_RGB2GRAY)
    assert largest_difference(recording.images("gray")[color.frame], gray) <= min(tolerance + 1, 2)


def test_each_folder_is_one_source(survey):
    assert survey.sources() == ["cut", "day1/order", "forms", "sizes", "survey", "turned"]
    assert [source for source in survey.sources() if survey.recording(source).status != "complete"] == ["cut"]
    assert [message.file for message in survey.recording("survey").messages["gray"]] == ["top.jpg"]


def test_stills_come_in_natural_order_with_their_file_names(survey):
    recording = survey.recording("day1/order")
    found = [(message.source, message.frame, message.file) for message in recording.messages["frame"]]
    assert found == [("day1/order", n, name) for n, name in enumerate(IN_NATURAL_ORDER)]
    for n, name in enumerate(IN_NATURAL_ORDER):
        assert_shows(recording, name, PICTURE + n)


@pytest.mark.parametrize("name", COMMON_FORMS)
def test_common_forms_give_their_picture(survey, name):
    assert_shows(survey.recording("forms"), name, *COMMON_FORMS[name][1:])


def test_other_forms_give_their_picture(program, tmp_path):
    files = {
        "a.bmp": encode(".bmp", PICTURE),
        "b.tif": encode(".tif", PICTURE),
        "c.tiff": encode(".tiff", PICTURE, cv2.IMWRITE_TIFF_COMPRESSION, 1),
        "d.webp": encode(".webp", PICTURE, cv2.IMWRITE_WEBP_QUALITY, 101),  # Lossless.
        "e.ppm": encode(".ppm", PICTURE, cv2.IMWRITE_PXM_BINARY, 0),
    }
    outcome = program.run(GRAY_AND_COLOR, write_files(tmp_path / "forms", files))
    assert outcome.status == 0, outcome.log
    for name in files:
        assert_shows(outcome.recording("forms"), name, PICTURE)


def converted(folder, name, pixel_format, samples):
    """FFmpeg's file of `samples`, in a pixel format that it stores as it is."""
    size = "{1}x{0}".format(*samples.shape)
    ffmpeg(f"-f rawvideo -pix_fmt {pixel_format} -s {size} -i -", folder / name, stdin=samples.tobytes())
    return (folder / name).read_bytes()


def test_every_deep_sample_gives_its_nearest_level(program, tmp_path, backend):
    gray = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    color = np.dstack([gray, gray.T, ~gray])
    pictures = {"gray": gray, "rgb": color, "rgba": np.dstack([color, gray[::-1]])}
    kinds = [*product(pictures, (".png", ".tif")), ("gray", ".pgm"), ("rgb", ".ppm")]
    files = {name + extension: encode(extension, pictures[name]) for name, extension in kinds}
    with_alpha = np.dstack([gray, gray.T])
    files["gray_alpha.png"] = converted(tmp_path, "a.png", "ya16be", with_alpha.astype(">u2"))
    files["gray_alpha.tif"] = converted(tmp_path, "a.tif", "ya16le", with_alpha)
    outcome = program.run(GRAY_AND_COLOR, write_files(tmp_path / "in", files), backend=backend)
    recording = outcome.recording("in")
    for name in files:
        is_gray = name.startswith("gray")
        assert_shows(recording, name, np.uint8(np.rint((np.dstack([gray] * 3) if is_gray else color) / 257)))
    for message in recording.messages["gray"]:
        assert not message.file.startswith("gray") or np.array_equal(message["image"], np.rint(gray / 257))


def test_deep_rgb_and_gray_video_give_their_nearest_levels_too(program, tmp_path, backend):
    expected = {}
    for bits in (10, 12, 16):
        white = 2**bits - 1
        ramp = np.arange(white + 1, dtype="<u2").reshape(-1, 32)
        for kind, planes in {"gray": [ramp], "gbrp": [ramp, white - ramp, ramp[::-1]]}.items():
            source = f"-f rawvideo -pix_fmt {kind}{bits}le -color_range pc -s 32x{len(ramp)} -i -"
            ffmpeg(source, "-c:v ffv1", tmp_path / f"{kind}{bits}.mkv", stdin=np.array(planes).tobytes())
            green, blue, red = np.broadcast_to(planes, (3, *ramp.shape))
            expected[f"{kind}{bits}.mkv"] = np.rint(np.dstack([red, green, blue]) / white * 255)
    outcome = program.run(GRAY_AND_COLOR, tmp_path, backend=backend)
    for name, picture in expected.items():
        assert np.array_equal(outcome.recording(name).images("frame"), [picture]), name


def test_png_has_every_filter_in_every_form(program, tmp_path):
    random = np.random.default_rng(3)
    files, expected = {}, {}
    for (color_type, channels), dtype in product({0: 1, 2: 3, 4: 2, 6: 4}.items(), (np.uint8, np.uint16)):
        white = np.iinfo(dtype).max
        for first in range(5):
            # With few values, Paeth's neighbours often tie.
            values = random.integers(white + 1, size=999) if first % 2 else np.arange(6) * (white // 5)
            samples = random.choice(values, (30, 1 + 13 * first, channels)).astype(dtype)
            name = f"{color_type}-{white}-{first}.png"
            files[name] = filtered_png(samples, color_type, np.arange(first, first + 30) % 5)
            expected[name] = np.rint(samples[..., [0, 1, 2] if channels > 2 else [0, 0, 0]] / white * 255)
    files["unknown.png"] = filtered_png(samples, color_type, [5] * 30)
    outcome = program.run(GRAY_AND_COLOR, write_files(tmp_path / "in", files))
    assert "damaged" in outcome.errors_about("unknown.png")[0]
    recording = outcome.recording("in")
    for name, picture in expected.items():
        assert_shows(recording, name, np.uint8(picture))


def test_other_depths_reach_from_black_to_white(program, tmp_path):
    files, expected = {}, {}
    for white in (15, 1023, 4095):
        samples = np.arange(white + 1)[None]
        header = f"P5 {white + 1} 1 {white}\n".encode()
        files[f"{white}.pgm"] = header + samples.astype(">u2" if white > 255 else "u1").tobytes()
        expected[f"{white}.pgm"] = np.dstack([samples / white] * 3)
    steps = np.arange(32, dtype=np.uint16)[None].repeat(2, 0)
    files["555.bmp"] = converted(tmp_path, "a.bmp", "rgb555le", steps << 10 | steps[:, ::-1])
    repeated = steps << 3 | steps >> 2
    expected["555.bmp"] = np.dstack([repeated, 0 * steps, repeated[:, ::-1]]) / 255
    recording = program.run(GRAY_AND_COLOR, write_files(tmp_path / "in", files)).recording("in")
    for name, shares in expected.items():
        assert_shows(recording, name, np.uint8(np.rint(255 * shares)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_followed(survey, orientation):
    expected = decode(with_orientation(JPEG, orientation))
    assert np.array_equal(expected, decode(JPEG)) == (orientation == 1)
    assert_shows(survey.recording("turned"), f"{orientation}.jpg", expected, JPEG_TOLERANCE)


def test_orientation_is_followed_in_other_formats(program, tmp_path):
    files = {
        **{f"{n}.png": turned_png(PICTURE, n) for n in TURNS},
        **{f"{n}.webp": turned_webp(PICTURE, n) for n in TURNS},
        **{f"{n}_prefixed.webp": turned_webp(PICTURE, n, b"Exif\0\0") for n in TURNS},
        **{f"{n}.tif": gray_tiff((75, 49), GRAY_PICTURE.tobytes(), n) for n in TURNS},
    }
    recording = program.run(GRAY_AND_COLOR, write_files(tmp_path / "turned", files)).recording("turned")
    for orientation, turn in TURNS.items():
        assert np.array_equal(turn(decode(JPEG)), decode(with_orientation(JPEG, orientation)))
        for ending in (".png", ".webp", "_prefixed.webp"):
            assert_shows(recording, f"{orientation}{ending}", turn(PICTURE))
        assert_shows(recording, f"{orientation}.tif", turn(GRAY_AS_RGB))


def test_one_folder_may_mix_sizes(survey):
    recording = survey.recording("sizes")
    assert [(message.width, message.height) for message in recording.messages["gray"]] == SIZES
    for n, size in enumerate(SIZES):
        assert_shows(recording, f"{n}.png", texture(*size, seed=n))


def test_bad_stills_are_named_and_the_others_are_given(survey):
    assert survey.status == 1
    causes = {
        "2.jpg": "cut short",
        "4.jpg": "empty",
        "5.jpg": "not a JPEG",
        "6.jpg": "cut short",
        "7.tif": "TIFF with JPEG compression",
        "8.png": "damaged",
        "9.png": "cut short",
        "between_scans.jpg": "cut short",
    }
    for name, cause in causes.items():
        (logged,) = survey.errors_about(f"cut/{name}")
        assert cause in logged
    recording = survey.recording("cut")
    assert recording.status == "damaged"
    assert [(message.frame, message.file) for message in recording.messages["gray"]] == [
        (0, "1.jpg"),
        (1, "3.jpg"),
    ]
    assert_shows(recording, "3.jpg", decode(JPEG), JPEG_TOLERANCE)


def test_large_photos_have_the_luma_of_libjpeg_and_lost_data_are_noticed(program, tmp_path, backend):
    """These are large enough for a GPU."""
    picture = texture(1203, 901)
    plain = encode(".jpg", picture)
    middle = len(plain) // 2
    intact = {
        "1.jpg": plain,
        "2.jpg": encode(".jpg", picture, cv2.IMWRITE_JPEG_RST_INTERVAL, 5, cv2.IMWRITE_JPEG_OPTIMIZE, 1),
        "3.jpg": plain[:-2] + bytes(5) + plain[-2:] + JPEG,  # With filler, and a preview.
    }
    damaged = {
        "4.jpg": plain[:middle] + bytes(4096) + plain[middle + 4096 :],
        "5.jpg": plain[:middle] + plain[middle - 4096 :],
    }
    outcome = program.run(GRAY_AND_COLOR, write_files(tmp_path / "in", intact | damaged), backend=backend)
    assert all("damaged" in outcome.errors_about(name)[0] for name in damaged)
    for data, found in zip(intact.values(), outcome.recording("in").images("gray"), strict=True):
        assert np.array_equal(found, cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE))


def test_a_still_given_itself_is_a_source_of_one_frame(program, tmp_path):
    write_files(tmp_path, {"given.png": encode(".png", PICTURE), "beside.jpg": JPEG})
    outcome = program.run(GRAY_AND_COLOR, tmp_path / "given.png")
    assert outcome.status == 0, outcome.log
    assert outcome.sources() == ["given.png"]
    recording = outcome.recording("given.png")
    assert [(message.frame, message.time) for message in recording.messages["gray"]] == [(0, 0)]
    assert_shows(recording, "given.png", PICTURE)
