"""census and stereo on side-by-side pictures, against known disparities."""

import cv2
import numpy as np
import pytest

from media import ROOT, texture
from running import graph_of

SCENES = ROOT.parent / "shared/data/stereo"
# The percentages of bad or invalid pixels that OpenCV's SGBM leaves.
SGBM = {"tsukuba": 4.02, "venus": 1.10, "teddy": 7.20, "cones": 5.62}


def side_by_side(width):
    return graph_of(
        "match",
        left=f"type: crop, input: gray, width: {width}",
        right=f"type: crop, input: gray, x: {width}",
        match="type: stereo, input: [left, right]",
    )


def run_on(program, folder, graph, picture, backend="cpu"):
    cv2.imwrite(str(folder / "pair.png"), picture)
    return program.run(graph, folder / "pair.png", backend=backend)


def only_array(outcome, stage, name):
    assert outcome.status == 0, outcome.log
    (source,) = outcome.sources()
    (message,) = outcome.recording(source).messages[stage]
    return message[name]


def test_a_slope_is_measured_to_a_fraction_of_a_pixel_up_to_the_left_edge(program, tmp_path, backend):
    ground = cv2.cvtColor(texture(360, 120), cv2.COLOR_RGB2GRAY)
    y, x = np.indices((120, 320), np.float32)
    truth = 10 + y / 10
    right = cv2.remap(ground, x + truth, y, cv2.INTER_CUBIC) // 2 + 40
    outcome = run_on(program, tmp_path, side_by_side(320), np.hstack([ground[:, :320], right]), backend)
    disparity = only_array(outcome, "match", "disparity")
    assert disparity.dtype == np.float32
    errors = np.abs(disparity - truth)[x > truth + 3]
    assert np.mean(errors < 1) > 0.98
    assert np.nanmedian(errors) < 0.2  # Whole pixels would give 0.25.
    assert np.isnan(disparity[x < truth - 3]).mean() > 0.9


@pytest.mark.parametrize("scene", SGBM)
def test_middlebury_has_a_fifth_fewer_bad_pixels_than_with_sgbm(program, tmp_path, backend, scene):
    if not SCENES.is_dir():
        pytest.skip(f"{SCENES} is missing")
    left, right = (cv2.imread(str(SCENES / scene / f"im{side}.png")) for side in "LR")
    truth, seen = (
        cv2.imread(str(SCENES / scene / f"{name}.png"), cv2.IMREAD_GRAYSCALE)
        for name in ("groundtruth", "nonocc")
    )
    outcome = run_on(program, tmp_path, side_by_side(left.shape[1]), np.hstack([left, right]), backend)
    errors = np.abs(
        only_array(outcome, "match", "disparity") - truth / np.loadtxt(SCENES / scene / "info.txt").flat[0]
    )
    assert 100 * np.mean(~(errors[seen == 255] <= 2)) < 0.8 * SGBM[scene]


@pytest.mark.parametrize("scene", SGBM)
def test_swapped_middlebury_views_give_no_value(program, tmp_path, backend, scene):
    if not SCENES.is_dir():
        pytest.skip(f"{SCENES} is missing")
    views = [cv2.imread(str(SCENES / scene / f"im{side}.png")) for side in "RL"]
    outcome = run_on(program, tmp_path, side_by_side(views[0].shape[1]), np.hstack(views), backend)
    assert outcome.status == 1
    (message,) = outcome.recording("pair.png").messages["match"]
    assert np.isnan(message["disparity"]).all()


def test_a_source_that_starts_blank_is_complete_and_its_bad_frames_are_empty(program, tmp_path, backend):
    ground = cv2.cvtColor(texture(330, 120), cv2.COLOR_RGB2GRAY)
    left, right = ground[:, :320], ground[:, 10:]
    (tmp_path / "rig").mkdir()
    for number, views in enumerate([(0 * left, 0 * left), (left, right), (right, left)]):
        cv2.imwrite(str(tmp_path / f"rig/{number}.png"), np.hstack(views))
    outcome = program.run(side_by_side(320), tmp_path / "rig", backend=backend)
    assert outcome.status == 0, outcome.log
    assert 'rig: in the first frame, stage "match" found no match' in outcome.log
    shares = [
        np.isfinite(message["disparity"]).mean() for message in outcome.recording("rig").messages["match"]
    ]
    assert shares == [0, pytest.approx(0.97, abs=0.02), 0]


def test_views_of_unequal_size_are_refused(program, tmp_path):
    outcome = run_on(program, tmp_path, side_by_side(50), np.zeros((20, 101), np.uint8))
    assert outcome.status == 1
    (cause,) = outcome.errors_about("pair.png")
    assert '"left" is 50x20 and "right" is 51x20' in cause


def test_census_codes_reach_the_client(program, tmp_path, backend):
    graph = graph_of("codes", codes="type: census, input: frame")
    ramp = np.tile(np.arange(20, dtype=np.uint8), (10, 1))
    codes = only_array(run_on(program, tmp_path, graph, ramp, backend), "codes", "codes")
    assert codes.dtype == np.uint64
    assert np.array_equal(codes, np.pad(np.full((4, 12), 0x3C1E0F078783C1E0, np.uint64), ((3, 3), (4, 4))))
