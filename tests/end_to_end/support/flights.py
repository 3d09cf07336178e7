"""Small flights over made-up ground, whose every pose is known, and graphs that follow them."""

from functools import cache

import cv2
import numpy as np

from media import texture
from running import graph_of

WIDTH, HEIGHT, RATE = 240, 160, 25
CORNERS = np.array([[0, 0], [WIDTH - 1, 0], [WIDTH - 1, HEIGHT - 1], [0, HEIGHT - 1]], np.float32)
BLACK = np.full((HEIGHT, WIDTH), 16, np.uint8)


def tracking_graph(recorded, model="similarity", **stages):
    """A graph with `motion`, measured in the stage `tracked`."""
    tracking = {
        "tracked": "type: crop, input: gray",
        "points": "type: sift, input: tracked, upscale: false, max_keypoints: 300",
        "pairs": "type: match, input: [previous(points), points]",
        "motion": f"type: motion, input: pairs, model: {model}, threshold: 1",
    }
    return graph_of(recorded, **(tracking | stages))


@cache
def ground(seed=1):
    return texture(1000, 600, seed)[..., 1].clip(30, 225)


def pose(x=0.0, y=0.0, angle=0.0, height=1.0):
    """The map from a frame's pixels to the ground's."""
    matrix = np.eye(3)
    matrix[:2, :2] = height * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix[:2, 2] = np.array([250 + x, 300 + y]) - matrix[:2, :2] @ CORNERS[2] / 2
    return matrix


def view(matrix, seed=1):
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(ground(seed), matrix, (WIDTH, HEIGHT), flags=flags)


def film(path, frames):
    """Writes gray frames without loss."""
    header = f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{RATE}:1 Cmono XCOLORRANGE=FULL\n".encode()
    path.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    return path


def footprint(matrix):
    return cv2.perspectiveTransform(CORNERS[None], matrix)[0]


def pose_of(picture, guess, seed=1):
    """The pose that a picture shows, to a few hundredths of a pixel."""
    left, top = (footprint(guess).min(axis=0) - 40).astype(int).clip(0)
    right, bottom = (footprint(guess).max(axis=0) + 40).astype(int)
    around = ground(seed)[top:bottom, left:right]
    shift = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    start = (np.linalg.inv(shift) @ guess).astype(np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-5)
    likeness, found = cv2.findTransformECC(picture, around, start, cv2.MOTION_HOMOGRAPHY, until, None, 5)
    assert likeness > 0.98
    return shift @ found
