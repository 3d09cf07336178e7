"""Measures how still a retargeted video holds, beside a plain scale.

    python tests/benchmarks/quality/retargeting.py VIDEO [OPTION=VALUE...]

The options go to the stage. For a moving camera, VIDEO.npy may give each frame's 3x3 matrix to the ground.
The recording takes about 25 MB for each 1080p frame while this runs.
"""

import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

import skysift

PROGRAM = os.environ.get("SKYSIFT_BIN", "build/bin/skysift")
PATCH = 64  # The side of the pieces of ground whose shape is followed, in pixels.


def record(video, options, folder):
    settings = ", ".join(["type: retarget", "input: frame", *(o.replace("=", ": ", 1) for o in options)])
    graph = folder / "graph.yaml"
    graph.write_text(
        f"stages:\n  image: {{{settings}}}\n  places: {{{settings}, output: coordinates}}\n"
        "sinks:\n  archive: {type: record, input: [frame, image, places]}\n"
    )
    subprocess.run([PROGRAM, "run", graph, video, "--out", folder], check=True)
    return folder / f"{video.name}.msgpack"


def frames_of(recording):
    frame = {}
    for message in skysift.read(recording):
        frame[message.stage] = message["coordinates" if message.stage == "places" else "image"]
        if len(frame) == 3:
            yield frame
            frame = {}


def change(first, second):
    return cv2.norm(first, second, cv2.NORM_L1) / first.size


def destinations(places, points):
    """The output's column for each (x, y) of the input. The height must be unchanged."""
    columns = np.arange(places.shape[1])
    result = []
    for x, y in points:
        above, below = (np.interp(x, places[int(y) + row, :, 0], columns) for row in (0, 1))
        result.append(above + (y % 1) * (below - above))
    return np.array(result)


def wobble(before, now, motion):
    """How far the width and lean of pieces of ground change in the output, beyond what the camera does."""
    height, width = now["frame"].shape[:2]
    corners = np.mgrid[PATCH : width - 2 * PATCH : 2 * PATCH, PATCH : height - 2 * PATCH : 2 * PATCH]
    corners = corners.reshape(2, -1).T.astype(float)
    slips = []
    for offset in ((0, 0), (PATCH, 0), (0, PATCH)):
        points = corners + offset
        moved = cv2.perspectiveTransform(points[None], motion)[0]
        travel = (moved - points)[:, 0] * now["image"].shape[1] / width
        slips.append(destinations(now["places"], moved) - destinations(before["places"], points) - travel)
    return np.abs([slips[1] - slips[0], slips[2] - slips[0]])


def main():
    video = Path(sys.argv[1])
    path_file = Path(f"{video}.npy")
    path = np.load(path_file) if path_file.exists() else None
    changes, wobbles = [], []
    with tempfile.TemporaryDirectory() as folder:
        for n, (before, now) in enumerate(pairwise(frames_of(record(video, sys.argv[2:], Path(folder))))):
            size = now["image"].shape[1::-1]
            scaled = [cv2.resize(f["frame"], size, interpolation=cv2.INTER_CUBIC) for f in (before, now)]
            changes.append(
                [
                    change(before["frame"], now["frame"]),
                    change(before["image"], now["image"]),
                    change(*scaled),
                ]
            )
            motion = np.eye(3) if path is None else np.linalg.inv(path[n + 1]) @ path[n]
            wobbles.append(wobble(before, now, motion))

    given, ours, plain = np.transpose(changes)
    print(f"change of the input: {given.mean():.2f} levels")
    print(f"retargeted: {ours.mean() / given.mean():.2f} times that, at worst {(ours / given).max():.2f}")
    print(f"plain scale: {plain.mean() / given.mean():.2f} times that")
    print(f"wobble of {PATCH} px: mean {np.mean(wobbles):.3f} px, p99 {np.percentile(wobbles, 99):.3f} px")


if __name__ == "__main__":
    main()
