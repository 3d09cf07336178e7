"""The retarget stage and graph, with the real binary."""

import shutil
from itertools import pairwise

import cv2
import numpy as np
import pytest

from folders import files_in, sources_run
from media import H264, ROOT, ffmpeg, make_clip, texture
from running import graph_of
from stills import decode, encode, write_files

RIVER = ROOT.parent / "shared/data/video/river_1080p.mp4"
GROUND = (60, 110, 50)


def retarget(settings, recorded="narrow", **more):
    return graph_of(recorded, narrow=f"type: retarget, input: frame, {settings}", **more)


def meadow(subjects):
    """Flat ground of 640x360, with a reddish subject of 100x120 at each left edge."""
    picture = np.full((360, 640, 3), GROUND, np.uint8)
    for left in subjects:
        picture[120:240, left : left + 100] = texture(100, 120, left) // 2 + (120, 0, 0)
    return picture


def subject_widths(picture):
    is_subject = picture[picture.shape[0] // 2, :, 0] > 110
    edges = np.flatnonzero(np.diff(is_subject, prepend=False, append=False))
    return list(edges[1::2] - edges[::2])


def test_the_shipped_graph_makes_videos_of_videos_and_pictures_of_stills(program, tmp_path):
    picture = meadow([6, 270, 534])
    write_files(tmp_path / "in", {"meadow.png": encode(".png", picture)})
    ffmpeg("-loop 1 -i", tmp_path / "in/meadow.png", f"-frames:v 5 {H264}", tmp_path / "in/flight.mp4")
    out = tmp_path / "out"
    command = ["run", "retarget", tmp_path / "in", "--out", out, "--set", "stages.retarget.aspect=4:3"]
    result = program.command(*command)
    assert result.returncode == 0, result.stderr
    video, still = [file for file in files_in(out) if "/." not in file]
    assert (video, still) == ("flight.mp4.retargeted.mp4", "in.pictures.images/retarget/meadow.png.png")

    frames = np.frombuffer(ffmpeg("-i", out / video, "-f rawvideo -pix_fmt rgb24 -"), np.uint8)
    for frame in [*frames.reshape(5, 360, 480, 3), decode((out / still).read_bytes())]:
        assert frame.shape == (360, 480, 3)
        assert subject_widths(frame) == pytest.approx([100, 100, 100], abs=2)

    assert sources_run(program.command(*command).stderr) == []
    (out / video).unlink()
    assert sources_run(program.command(*command).stderr) == ["flight.mp4"]
    shutil.rmtree(out / "in.pictures.images")
    assert sources_run(program.command(*command).stderr) == ["in"]


def test_videos_give_the_same_bytes_together_as_alone_on_the_cpu(program, backend, tmp_path):
    videos = [make_clip(tmp_path / f"{n}.mp4", frames=12 + 3 * n, size=(200, 150)) for n in range(3)]
    graph = retarget("width: 150, height: 170")
    alone = {}
    for video in videos:
        alone |= program.run(graph, video).digests()
    assert program.run(graph, *videos, backend=backend).digests() == alone


def test_exact_coordinates_carve_another_plane_alike(program, backend, tmp_path):
    write_files(tmp_path, {"a.png": encode(".png", texture(90, 70))})
    size = "mode: exact, width: 61, height: 55"
    graph = retarget(
        size,
        "narrow, carved",
        places=f"type: retarget, input: frame, {size}, output: coordinates",
        carved="type: warp, input: [frame, places]",
    )
    recording = program.run(graph, tmp_path / "a.png", backend=backend).recording("a.png")
    assert recording.images("narrow")[0].shape == (55, 61, 3)
    assert np.array_equal(recording.images("carved"), recording.images("narrow"))


@pytest.mark.parametrize(("name", "white"), [("mask.png", 255), ("labels.png", 1), ("mask.JPG", 255)])
def test_a_mask_file_protects_what_seams_would_take_first(program, backend, tmp_path, name, white):
    picture = texture(400, 200)
    picture[:, 150:250] = (200, 0, 0)
    picture[..., 0][picture[..., 1] > 0] //= 3
    mask = np.zeros((100, 200), np.uint8)
    mask[40:60, 72:128] = white
    write_files(tmp_path, {"a.png": encode(".png", picture), name: encode(name[-4:], mask)})

    def width_with(settings):
        outcome = program.run(retarget(f"width: 280{settings}"), tmp_path / "a.png", backend=backend)
        return sum(subject_widths(outcome.recording("a.png").images("narrow")[0]))

    assert width_with("") < 70
    assert width_with(f", mask: {tmp_path / name}") == 100


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("aspect: wide", 'aspect is "wide"'),
        ("width: 0", "width is 0"),
        ("width: 20000, height: 20000", "would be 20000x20000"),
        ("width: 10, aspect: 100", "would be 10x0"),
        ("mask: FOLDER/missing.png", "missing.png: No such file"),
        ("mask: FOLDER/text.png", "text.png: not a JPEG"),
        ("mask: FOLDER/blank.png", "blank.png: it is all one shade"),
        ("mask: FOLDER/blank.png, mode: exact", "mode exact takes no mask"),
    ],
)
def test_impossible_settings_are_refused_before_any_work(program, clip, tmp_path, settings, cause):
    write_files(tmp_path, {"text.png": b"text", "blank.png": encode(".png", np.zeros((9, 9), np.uint8))})
    outcome = program.run(retarget(settings.replace("FOLDER", str(tmp_path))), clip)
    assert outcome.status == 2
    assert cause in outcome.log
    assert not outcome.out.exists()


def test_an_input_that_does_not_suit_is_refused_and_the_others_go_on(program, clip, tmp_path):
    square = encode(".png", texture(100, 100))
    write_files(tmp_path, {"square.png": square, "mask.png": encode(".png", texture(40, 30))})
    for settings, cause in [
        ("mode: exact, width: 318", "cannot make 318x100 of 100x100"),
        (f"width: 80, mask: {tmp_path}/mask.png", "mask.png is 40x30, which does not have the proportions"),
    ]:
        outcome = program.run(retarget(settings), tmp_path / "square.png", clip)
        assert outcome.status == 1
        assert cause in outcome.errors_about("square.png")[0]
        assert outcome.sources() == ["clip.mp4"]


@pytest.mark.skipif(not RIVER.exists(), reason=f"{RIVER} is missing")
def test_a_hovering_drone_over_a_river_does_not_shimmer(program, backend):
    graph = retarget("width: 1440", "frame, narrow") + f"sources:\n  river: {{path: {RIVER}, end: 0.4}}\n"
    outcome = program.run(graph, backend=backend)
    recording = outcome.recording(outcome.sources()[0])
    given, retargeted = (
        np.mean([cv2.norm(a, b, cv2.NORM_L1) / a.size for a, b in pairwise(recording.images(stage))])
        for stage in ("frame", "narrow")
    )
    assert 0 < retargeted < 1.1 * given
