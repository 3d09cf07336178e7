"""The images sink and the draw stage, with the files read by OpenCV."""

import re
import shutil

import cv2
import numpy as np
import pytest

from folders import files_in
from media import texture
from running import graph_of
from stills import encode, write_files


def with_images(graph, **sinks):
    return graph + "".join(f"  {name}: {{type: images, {settings}}}\n" for name, settings in sinks.items())


GRAY_PNG = with_images(graph_of("gray"), png="input: gray")


def read(path):
    picture = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return picture[..., ::-1] if picture.ndim == 3 else picture


def test_png_holds_every_frame_exactly(program, clip, backend):
    graph = with_images(graph_of("gray, frame"), png="input: [gray, frame]")
    outcome = program.run(graph, clip, backend=backend)
    assert outcome.status == 0, outcome.log
    folder = outcome.out / "clip.mp4.png.images"
    assert f"wrote 60 images in {folder}" in outcome.log
    for stage in ("gray", "frame"):
        assert files_in(folder / stage) == [f"{n:06}.png" for n in range(30)]
        for n, image in enumerate(outcome.recording("clip.mp4").images(stage)):
            assert np.array_equal(read(folder / stage / f"{n:06}.png"), image)


def test_jpeg_keeps_colours_and_range_and_is_the_same_every_time(program, tmp_path):
    flat = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255), (20, 120, 230)]
    pictures = [*(np.full((9, 3, 3), color, np.uint8) for color in flat), texture(201, 151)]
    write_files(tmp_path / "in", {f"{n}.png": encode(".png", picture) for n, picture in enumerate(pictures)})
    jpeg = "input: [gray, frame], format: jpeg"
    graph = with_images(graph_of("gray, frame"), fine=jpeg, again=jpeg, coarse=f"{jpeg}, quality: 40")
    outcome = program.run(graph, tmp_path / "in")
    assert outcome.status == 0, outcome.log

    for stage in ("gray", "frame"):
        for n, image in enumerate(outcome.recording("in").images(stage)):
            fine, again, coarse = (
                outcome.out / f"in.{sink}.images/{stage}/{n}.png.jpg" for sink in ("fine", "again", "coarse")
            )
            assert fine.read_bytes() == again.read_bytes()
            errors = [np.abs(read(path) - image.astype(int)) for path in (fine, coarse)]
            if n < len(flat):
                assert errors[0].max() <= 2
                assert errors[1].max() <= 4
            else:
                assert errors[0].mean() < 2.5 < errors[1].mean() < 9
                assert coarse.stat().st_size < fine.stat().st_size / 2


def test_the_images_of_stills_are_named_after_them(program, tmp_path):
    names = {"a.jpg": "a.jpg.png", "a.png": "a.png.png", "b c.PNG": "b c.PNG.png"}
    names |= {"two\nlines.png": "000003.png", f"{'z' * 250}.png": "000004.png"}
    write_files(tmp_path / "in", {name: encode(".png", texture(20 + n, 10)) for n, name in enumerate(names)})
    outcome = program.run(GRAY_PNG, tmp_path / "in")
    assert outcome.status == 0, outcome.log
    folder = outcome.out / "in.png.images/gray"
    assert files_in(folder) == sorted(names.values())
    assert [read(folder / name).shape[1] for name in names.values()] == [20, 21, 22, 23, 24]


def test_png_is_exact_and_small_whatever_it_shows(program, tmp_path):
    random = np.random.default_rng(1)
    pictures = {
        "noise": random.integers(256, size=(301, 703, 3), dtype=np.uint8),
        "grain": np.uint8(100 + random.geometric(0.5, size=(400, 333, 3))),
        "flat": np.full((300, 500, 3), 7, np.uint8),
        "tiles": np.tile(texture(16, 16), (30, 30, 1)),
        "dot": np.uint8([[[1, 2, 3]]]),
    }
    files = {f"{name}.ppm": encode(".ppm", picture) for name, picture in pictures.items()}
    outcome = program.run("sinks: {png: {type: images, input: frame}}", write_files(tmp_path / "in", files))
    for name, picture in pictures.items():
        written = outcome.out / f"in.png.images/frame/{name}.ppm.png"
        assert np.array_equal(read(written), picture)
        assert written.stat().st_size < 1.05 * len(encode(".png", picture))


def test_a_redo_removes_its_earlier_images_and_nothing_else(program, clip, tmp_path):
    assert program.run(GRAY_PNG, clip, out=tmp_path).status == 0
    folder = tmp_path / "clip.mp4.png.images"
    mine = {"gray/000100.png": b"1", "gray/000003.jpg.txt": b"2", "best/000003.png": b"3"}
    write_files(folder, mine)

    assert program.run(GRAY_PNG, clip, "--set", "sinks.png.format=jpeg", out=tmp_path).status == 0
    jpegs = [f"gray/{frame:06}.jpg" for frame in range(30)]
    assert files_in(folder) == sorted([".skysift-images", *jpegs, *mine])

    write_files(folder, {"gray/000007.png": b"4"})
    outcome = program.run(GRAY_PNG, clip, out=tmp_path)
    assert outcome.status == 1
    assert "000007.png: a file that skysift did not write has this name" in outcome.log
    assert (folder / "gray/000007.png").read_bytes() == b"4"


def test_the_output_folder_may_be_the_input_folder(program, clip, tmp_path):
    still = encode(".png", texture(20, 10))
    inputs = {"a/000000.png": still, "a/gray/000000.png": still, "clip.mp4": clip.read_bytes()}
    write_files(tmp_path, inputs)
    listings = []
    for _ in range(2):
        outcome = program.run(GRAY_PNG, tmp_path, "--end", "0.1", out=tmp_path)
        assert outcome.status == 0, outcome.log
        listings.append(files_in(tmp_path))
    assert listings[0] == listings[1]
    assert {"a.png.images/gray/000000.png.png", "a/gray.png.images/gray/000000.png.png"} < set(listings[0])
    assert {name: (tmp_path / name).read_bytes() for name in inputs} == inputs


def test_an_input_where_the_images_would_go_is_left_alone(program, clip, tmp_path):
    still = encode(".png", texture(20, 10))
    write_files(tmp_path, {"clip.mp4.png.images/gray/000000.png": still})
    outcome = program.run(GRAY_PNG, clip, out=tmp_path)
    assert outcome.status == 1
    assert "clip.mp4.png.images: something that skysift did not write has this name" in outcome.log
    assert files_in(tmp_path / "clip.mp4.png.images") == ["gray/000000.png"]

    # Written images are a source called gray, and so their own images would go where they are.
    assert program.run(GRAY_PNG, tmp_path / "clip.mp4.png.images/gray", out=tmp_path).status == 0
    shutil.rmtree(tmp_path / ".skysift")  # The state would give them another name.
    outcome = program.run(GRAY_PNG, tmp_path / "gray.png.images/gray", out=tmp_path)
    assert outcome.status == 1
    assert "its results would replace it" in outcome.log
    assert files_in(tmp_path / "gray.png.images/gray") == ["000000.png.png"]


def test_a_write_that_fails_is_named_and_leaves_no_part_of_a_file(program, clip, tmp_path):
    shutil.copy(clip, tmp_path)
    write_files(tmp_path, {"small.png": encode(".png", texture(20, 10))})
    graph = "sinks: {png: {type: images, input: frame}}"
    outcome = program.run(graph, "clip.mp4", "small.png", cwd=tmp_path, under=["prlimit", "--fsize=60000"])
    assert outcome.status == 1
    assert re.search(r"clip.mp4.png.images/frame/\d+.png: File too large", outcome.log)
    assert [file for file in files_in(outcome.out) if "/frame/" in file] == [
        "small.png.png.images/frame/small.png.png"
    ]


def test_check_refuses_what_is_no_image(program, tmp_path):
    graph = with_images(graph_of("gray", features="type: sift, input: gray"), png="input: [gray, features]")
    (tmp_path / "graph.yaml").write_text(graph)
    result = program.command("check", tmp_path / "graph.yaml")
    assert result.returncode == 2
    assert 'graph.yaml:6: sink "png": input "features" gives features, but images takes gray' in result.stderr


@pytest.fixture(scope="module")
def drawn_spot(program, backend, tmp_path_factory):
    """Draws the best keypoint of a picture of one blob, at (250, 130)."""
    rows, columns = np.mgrid[:240, :400]
    blob = 40 + 200 * np.exp(-((columns - 250) ** 2 + (rows - 130) ** 2) / (2 * 12**2))
    folder = write_files(tmp_path_factory.mktemp("blob"), {"blob.png": encode(".png", blob.astype(np.uint8))})
    graph = graph_of(
        "gray",
        window="type: crop, input: gray, x: 100, y: 20",
        small="type: resize, input: window, width: 150",
        inner="type: crop, input: small, x: 15, y: 6",
        features="type: sift, input: inner",
        large="type: resize, input: frame, width: 800",
        corner="type: crop, input: large, x: 300, y: 100",
        on_frame="type: draw, input: [frame, features], max_keypoints: 1",
        on_inner="type: draw, input: [inner, features], max_keypoints: 1",
        on_corner="type: draw, input: [corner, features], max_keypoints: 1",
    )
    graph = with_images(graph, png="input: [on_frame, on_inner, on_corner]")
    outcome = program.run(graph, folder / "blob.png", backend=backend)
    assert outcome.status == 0, outcome.log
    return outcome.out / "blob.png.png.images"


@pytest.mark.parametrize(
    ("stage", "centre", "zoom"),
    [("on_frame", (250, 130), 1), ("on_inner", (59.75, 48.75), 0.5), ("on_corner", (200.5, 160.5), 2)],
)
def test_keypoints_land_on_their_spot_after_crops_and_resizes(drawn_spot, stage, centre, zoom):
    picture = read(drawn_spot / stage / "blob.png.png").astype(int)
    rows, columns = np.nonzero(picture[..., 0] - picture[..., 2] > 128)
    found, radius = cv2.minEnclosingCircle(np.column_stack([columns, rows]).astype(np.float32))
    assert found == pytest.approx(centre, abs=0.4)
    assert radius == pytest.approx(2 * 12 * zoom, rel=0.15)
