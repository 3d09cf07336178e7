"""What a user would write with OpenCV, on all cores:  opencv_program.py decode|sift|jpg|png OUT FILE..."""

import os
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import cv2

CORES = len(os.sched_getaffinity(0))
# The images sink's defaults.
JPEG_OPTIONS = [
    cv2.IMWRITE_JPEG_QUALITY,
    90,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
]


def frames_of(files):
    """A photo is only named, so that a worker decodes it."""
    for file in files:
        if file.endswith(".jpg"):
            yield file
        else:
            video = cv2.VideoCapture(file)
            while (frame := video.read()[1]) is not None:
                yield frame


def work(task, frame, stem):
    is_written = task in ("jpg", "png")
    if isinstance(frame, str):
        frame = cv2.imread(frame, cv2.IMREAD_COLOR if is_written else cv2.IMREAD_GRAYSCALE)
    if is_written:
        cv2.imwrite(f"{stem}.{task}", frame, JPEG_OPTIONS if task == "jpg" else [])
    elif task == "sift":
        cv2.SIFT_create(4096).detectAndCompute(frame, None)


def main(task, out, *files):
    pending = deque()
    with ThreadPoolExecutor(CORES) as pool:
        for index, frame in enumerate(frames_of(files)):
            pending.append(pool.submit(work, task, frame, f"{out}/{index}"))
            if len(pending) > 2 * CORES:
                pending.popleft().result()
        for result in pending:
            result.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
