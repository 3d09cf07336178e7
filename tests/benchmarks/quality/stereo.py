"""Scores skysift's disparities beside those of OpenCV's SGBM.

    stereo.py SKYSIFT SCENE...

A SCENE is a Middlebury folder with imL.png, imR.png, groundtruth.png, nonocc.png and info.txt; a folder with
scikit-image's motorcycle_*; or an aerial photo, from which hills with buildings are rendered at 1080p.
The score is the percentage of the pixels that both cameras see that are invalid or more than 2 pixels off.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

import skysift

DISPARITIES = 128
GRAPH = """
stages:
  gray: {{type: grayscale, input: frame}}
  left: {{type: crop, input: gray, width: {width}}}
  right: {{type: crop, input: gray, x: {width}}}
  eight: {{type: stereo, input: [left, right]}}
  four: {{type: stereo, input: [left, right], paths: 4}}
sinks:
  archive: {{type: record, input: [eight, four]}}
"""


def read_gray(file):
    return cv2.cvtColor(cv2.imread(str(file)), cv2.COLOR_BGR2GRAY)


def seen_by_both(truth):
    """Where the truth is known, and nothing nearer lands on the same pixel of the right view."""
    y, x = np.nonzero(np.isfinite(truth))
    right_x = np.rint(x - truth[y, x]).astype(int)
    y, x, right_x = (values[right_x >= 0] for values in (y, x, right_x))
    nearest = np.zeros(truth.shape)
    np.maximum.at(nearest, (y, right_x), truth[y, x])
    seen = np.zeros(truth.shape, bool)
    seen[y, x] = nearest[y, right_x] - truth[y, x] <= 1
    return seen


def render(photo, width=1920, height=1080):
    """The views get noise of their own, and the right one another exposure."""
    random = np.random.default_rng(0)
    photo = cv2.resize(photo, (width + DISPARITIES, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    y, x = np.indices((height, width), np.float32)

    def ground(x):
        return 20 + 30 * y / height + 8 * np.sin(x / 170) * np.cos(y / 130)

    left, truth, source = photo[:, :width].copy(), ground(x), x
    for _ in range(5):
        source = x + ground(source)
    right = cv2.remap(photo, source, y, cv2.INTER_CUBIC)

    for level in np.sort(random.uniform(62, 115, 40)):  # Roofs, from far to near.
        columns, rows = random.integers(12, 200, 2)
        first, top = random.integers(DISPARITIES, width - columns), random.integers(height - rows)
        roof = np.roll(photo, random.integers(1000, size=2), (0, 1))[top : top + rows]
        disparity = (level + np.linspace(0, random.uniform(-0.04, 0.04) * rows, rows))[:, None]
        area = np.s_[top : top + rows, first : first + columns]
        left[area], truth[area] = roof[:, first : first + columns], disparity
        source = (x[:rows] + disparity).astype(np.float32)
        covered = (source >= first - 0.5) & (source < first + columns - 0.5)
        right[top : top + rows][covered] = cv2.remap(roof, source, y[:rows], cv2.INTER_CUBIC)[covered]

    views = [view + random.normal(0, 2, view.shape) for view in (left, 0.9 * right + 8)]
    return *(view.round().clip(0, 255).astype(np.uint8) for view in views), truth, seen_by_both(truth)


def load_scene(path):
    """Both views, the left one's true disparities, and the pixels to score."""
    if path.is_file():
        return render(read_gray(path))
    if (path / "motorcycle_disp.npz").is_file():
        truth = np.load(path / "motorcycle_disp.npz")["arr_0"]
        views = [read_gray(path / f"motorcycle_{side}.png") for side in ("left", "right")]
        return *views, truth, seen_by_both(truth)
    left, right, truth, seen = (
        read_gray(path / f"{name}.png") for name in ("imL", "imR", "groundtruth", "nonocc")
    )
    return left, right, truth / np.loadtxt(path / "info.txt").flat[0], seen == 255


def sgbm(block):
    """With the penalties and checks of OpenCV's sample."""
    mode = cv2.STEREO_SGBM_MODE_SGBM_3WAY
    return cv2.StereoSGBM_create(0, DISPARITIES, block, 8 * block**2, 32 * block**2, 1, 0, 10, 100, 2, mode)


def opencv_disparity(left, right, block):
    """The views are padded, or SGBM would leave their first columns out."""
    padded = [np.pad(view, ((0, 0), (DISPARITIES, 0)), "edge") for view in (left, right)]
    disparity = sgbm(block).compute(*padded)[:, DISPARITIES:] / 16
    return np.where(disparity < 0, np.nan, disparity)


def skysift_disparities(program, left, right):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cv2.imwrite(str(folder / "pair.png"), np.hstack([left, right]))
        (folder / "graph.yaml").write_text(GRAPH.format(width=left.shape[1]))
        command = [program, "run", folder / "graph.yaml", folder / "pair.png", "--out", folder / "out"]
        subprocess.run(command, check=True, capture_output=True)
        (recording,) = (folder / "out").glob("*.msgpack")
        return {f"{message.stage} paths": message["disparity"] for message in skysift.read(recording)}


def score(errors):
    bad, wrong = 100 * np.mean(~(errors <= 2)), 100 * np.mean(errors > 2)
    fine = errors[errors <= 1].mean()
    return f"bad {bad:5.2f} %, valid but wrong {wrong:5.2f} %, error of the good {fine:.3f} px"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("skysift")
    parser.add_argument("scenes", type=Path, nargs="+")
    arguments = parser.parse_args()
    for scene in arguments.scenes:
        left, right, truth, seen = load_scene(scene)
        results = skysift_disparities(arguments.skysift, left, right)
        results |= {f"SGBM, block {block}": opencv_disparity(left, right, block) for block in (3, 5)}
        print(scene.name)
        for name, disparity in results.items():
            print(f"  {name:14} {score(np.abs(disparity[seen] - truth[seen]))}")


if __name__ == "__main__":
    main()
