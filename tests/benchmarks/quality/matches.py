"""Counts correct matches of skysift's features beside OpenCV's RootSIFT, both with 4,096 keypoints.

    matches.py SKYSIFT SCENE...

A SCENE is a folder with img1.png to img4.png and the homographies H1to2p to H1to4p, as in the Oxford set,
or an aerial photo, which is warped three ways and given noise and another exposure.
A match passes the ratio test at 0.8, and is correct within 3 pixels.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

import skysift

RATIO = 0.8
TOLERANCE_PIXELS = 3
WARPS = [(5, 1.0, 2e-5), (30, 0.8, 1e-4), (100, 1.3, 2e-4)]  # degrees, zoom, tilt


def warped_views(photo):
    height, width = photo.shape
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    noise = np.random.default_rng(0)
    for degrees, zoom, tilt in WARPS:
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, zoom), [tilt, tilt / 2, 1]])
        homography = centre @ turn @ np.linalg.inv(centre)
        view = cv2.warpPerspective(photo, homography, (width, height), flags=cv2.INTER_CUBIC)
        yield (view * 0.9 + 8 + noise.normal(0, 2, view.shape)).clip(0, 255).astype(np.uint8), homography


def load_scene(path):
    """The pictures, and the homographies from the first to each of the others."""

    def read(file):
        return cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)

    if path.is_dir():
        return [read(path / f"img{n}.png") for n in (1, 2, 3, 4)], [
            np.loadtxt(path / f"H1to{n}p") for n in (2, 3, 4)
        ]
    views, homographies = zip(*warped_views(read(path)), strict=True)
    return [read(path), *views], homographies


def opencv_features(pictures):
    for picture in pictures:
        keypoints, descriptors = cv2.SIFT_create(4096).detectAndCompute(picture, None)
        yield cv2.KeyPoint_convert(keypoints), np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True))


def skysift_features(program, pictures):
    with tempfile.TemporaryDirectory() as folder:
        stills = Path(folder) / "stills"
        stills.mkdir()
        for index, picture in enumerate(pictures):
            cv2.imwrite(str(stills / f"{index}.png"), picture)
        subprocess.run([program, "run", "features", stills, "--out", folder], check=True, capture_output=True)
        for message in skysift.read(Path(folder) / "stills.msgpack"):
            yield message["xy"], message["descriptors"].astype(np.float32)


def score(features, homographies):
    """Correct matches over all pairs, and their share of all matches."""
    (first_xy, first_descriptors), *others = features
    errors = []
    for (xy, descriptors), homography in zip(others, homographies, strict=True):
        nearest = cv2.BFMatcher(cv2.NORM_L2).knnMatch(first_descriptors, descriptors, k=2)
        pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < RATIO * b.distance])
        expected = cv2.perspectiveTransform(first_xy[None, pairs[:, 0]], homography)[0]
        errors.extend(np.linalg.norm(expected - xy[pairs[:, 1]], axis=1))
    correct = np.count_nonzero(np.array(errors) <= TOLERANCE_PIXELS)
    return correct, correct / len(errors)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("skysift", type=Path)
    parser.add_argument("scenes", type=Path, nargs="+")
    arguments = parser.parse_args()
    for scene in arguments.scenes:
        pictures, homographies = load_scene(scene)
        ours, our_precision = score(skysift_features(arguments.skysift, pictures), homographies)
        theirs, their_precision = score(opencv_features(pictures), homographies)
        print(
            f"{scene.name:<14}skysift {ours} ({our_precision:.3f}), OpenCV {theirs} ({their_precision:.3f}): "
            f"{ours / theirs:.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
