"""Draws the keypoints of a recording's first frame on that frame. It needs opencv-python.

python draw_keypoints.py skysift-out/FLIGHT.MP4.msgpack FLIGHT.MP4 keypoints.jpg
"""

import sys

import cv2
import numpy as np

import skysift

SHOWN = 1500  # Keypoints come best first.
RADIUS_IN_SCALES = 2
SHIFT = 4  # OpenCV draws at a sixteenth of a pixel.
YELLOW = (0, 240, 255)

recording, video, out = sys.argv[1:]
features = next(skysift.read(recording))
_, picture = cv2.VideoCapture(video).read()

for xy, scale, angle in zip(features["xy"][:SHOWN], features["scale"], features["angle"]):
    radius = RADIUS_IN_SCALES * scale * 2**SHIFT
    centre = xy * 2**SHIFT
    tip = centre + radius * np.array([np.cos(angle), np.sin(angle)])
    cv2.circle(picture, centre.astype(int), int(radius), YELLOW, 1, cv2.LINE_AA, SHIFT)
    cv2.line(picture, centre.astype(int), tip.astype(int), YELLOW, 1, cv2.LINE_AA, SHIFT)
cv2.imwrite(out, picture)
