"""The graphs of docs/fields.md and docs/convolve.md, checked against OpenCV, and .flo files."""

import re

import cv2
import numpy as np
import pytest

import skysift
from media import ROOT, make_clip, texture
from running import graph_of
from stills import encode, write_files

WIDTH, HEIGHT = 320, 240
INNER = np.s_[30:-30, 30:-30]


def examples(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def short_clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("short") / "clip.mp4", frames=2)


def test_the_worked_graph_moves_the_last_frame_onto_this_one(program, tmp_path, backend):
    motion = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 2, 1.04)
    first = texture(WIDTH, HEIGHT)
    second = cv2.warpAffine(first, motion, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC)
    second[-8:] = 0
    write_files(tmp_path / "in", {"0.png": encode(".png", first), "1.png": encode(".png", second)})
    outcome = program.run(examples("fields.md")[0], tmp_path / "in", backend=backend)
    assert outcome.status == 0, outcome.log

    def picture(stage):
        return cv2.imread(str(outcome.out / f"in.look.images/{stage}/1.png.png"))[..., ::-1].astype(int)

    (message,) = outcome.recording("in").messages["backward"]
    places = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
    truth = cv2.transform(places, cv2.invertAffineTransform(motion)) - places
    assert np.linalg.norm(message["offsets"] - truth, axis=2)[INNER].mean() < 0.2
    assert np.isnan(message["offsets"][-8:]).all()
    assert (
        np.abs(picture("aligned") - second)[INNER].mean() < 3 < np.abs(first - second.astype(int)).mean() / 5
    )
    is_gap = ~picture("reached").any(axis=2)
    assert 0.05 < is_gap[INNER].mean() < 0.15
    assert np.array_equal(picture("reached")[~is_gap], second[~is_gap])
    assert np.abs(picture("motion")[..., :2] - (127 + truth * 127.5 / 50))[INNER].mean() < 1


def test_a_window_of_flow_is_laid_at_its_origin(program, short_clip, backend):
    outcome = program.run(examples("fields.md")[1], short_clip, backend=backend)
    assert outcome.status == 0, outcome.log
    rough, fine, both = (
        outcome.recording("clip.mp4").messages[n][0]["offsets"] for n in ("rough", "fine", "both")
    )
    rough[60:180, 100:260] = fine
    assert np.array_equal(both, rough)


def test_convolve_agrees_with_opencv(program, short_clip, backend):
    graph = examples("convolve.md")[0]
    more = ["--set", "stages.color={type: convolve, input: frame, kernel: [0.25, 0.5, 0.25]}"]
    more += ["--set", "sinks.archive.input=[frame, gray, smooth, edges, color]"]
    outcome = program.run(graph, short_clip, *more, backend=backend)
    assert outcome.status == 0, outcome.log
    frame, gray, smooth, edges, color = (
        outcome.recording("clip.mp4").images(stage)[1]
        for stage in ("frame", "gray", "smooth", "edges", "color")
    )
    border = {"borderType": cv2.BORDER_REPLICATE}
    assert smooth.dtype == np.float32
    np.testing.assert_allclose(smooth, cv2.blur(gray / 255, (5, 5), **border), atol=1e-6)
    np.testing.assert_allclose(edges, cv2.Sobel(smooth, -1, 1, 0, **border), atol=1e-6)
    np.testing.assert_allclose(color, cv2.GaussianBlur(frame / 255, (3, 1), 0, **border), atol=1e-6)


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("invert, input: places", 'input "places" gives coordinate field, but invert takes offset field'),
        ("remap_floor, input: [gray, still]", "put a stage of type offset_to_coord between them"),
        (
            "overlay, input: [places, still]",
            'not coordinate field and offset field (it reads "places" and "still")',
        ),
        ("warp, input: [still, frame]", "takes gray image or colour image; swap the two inputs"),
        ("mask_flow, input: [gray, still]", "; swap the two inputs"),
        ("warp, input: [frame, still], alpha: true", "alpha is for a gray image"),
        ("convolve, input: gray, kernel: [[1, 2], [3]]", "kernel is ragged"),
    ],
)
def test_check_catches_mix_ups(program, tmp_path, stage, cause):
    stages = {"places": "type: identity, input: gray", "still": "type: coord_to_offset, input: places"}
    (tmp_path / "graph.yaml").write_text(graph_of("wrong", **stages, wrong=f"type: {stage}"))
    result = program.command("check", tmp_path / "graph.yaml")
    assert result.returncode == 2
    assert 'graph.yaml:5: stage "wrong"' in result.stderr
    assert cause in result.stderr


def test_a_field_of_another_size_is_refused_by_name(program, short_clip):
    graph = graph_of(
        "moved",
        small="type: resize, input: gray, width: 160",
        motion="type: flow, input: [previous(small), small]",
        moved="type: warp, input: [frame, motion]",
    )
    outcome = program.run(graph, short_clip)
    assert outcome.status == 1
    assert '"frame" is 320x240 and "motion" is 160x120' in outcome.log


def test_opencv_reads_flo_files(program, short_clip, tmp_path):
    graph = graph_of("motion, gray", motion="type: flow, input: [previous(gray), gray], cross_check: true")
    recording = program.run(graph, short_clip).recording("clip.mp4")
    (message,) = recording.messages["motion"]
    path = tmp_path / "flow.flo"
    skysift.save_flo(path, message)
    assert np.isnan(message["offsets"]).any()
    assert np.array_equal(cv2.readOpticalFlow(str(path)), np.nan_to_num(message["offsets"], nan=1e10))

    transposed = np.array([[[1, 2], [3, np.inf], [5, 6]]]).transpose(1, 0, 2)
    skysift.save_flo(str(path), transposed)
    assert cv2.readOpticalFlow(str(path)).tolist() == [[[1, 2]], [[1e10, 1e10]], [[5, 6]]]
    with pytest.raises(KeyError, match="no array 'offsets'"):
        skysift.save_flo(path, recording.messages["gray"][0])
    with pytest.raises(ValueError, match=r"not \(3, 1\)"):
        skysift.save_flo(path, transposed[..., 0])
