"""Sets the `stabilize` graph beside FFmpeg's vid.stab, on the CPU and with the same encoder settings.

    stabilization.py SKYSIFT VIDEO... [--set PATH=VALUE]...

OpenCV measures what is left of the shake, by tracking corners in the videos that come out.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

ENCODER = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "20"]
ENCODER += ["-threads", "16", "-x264-params", "cpu-independent=1"]


def grays(path):
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def corners(picture):
    return 2 * cv2.goodFeaturesToTrack(cv2.pyrDown(picture), 200, 0.01, 15)


def follow(spots, picture, other):
    moved, found, _ = cv2.calcOpticalFlowPyrLK(picture, other, spots, None, maxLevel=5)
    return np.where(found[..., None], moved, np.nan)


def describe(path, original):
    """Jitter is by how much a corner's step changes from one frame to the next.

    Each frame counts with the median over its corners, and the frames with their root mean square.
    """
    frames = grays(path)
    before, now, first = next(frames), next(frames), next(grays(original))
    spots = corners(first)
    zoom = np.hypot(*cv2.estimateAffinePartial2D(spots, follow(spots, first, before))[0][0, :2])
    changes = []
    for after in frames:
        spots = corners(now)
        change = follow(spots, now, before) + follow(spots, now, after) - 2 * spots
        changes.append(np.nanmedian(np.linalg.norm(change, axis=-1)))
        before, now = now, after
    return f"{len(changes) + 2} frames, jitter {np.sqrt(np.mean(np.square(changes))):.3f} px, zoom {zoom:.3f}"


def compare(skysift, video, settings, folder):
    ffmpeg = ["ffmpeg", "-v", "error", "-i", video]
    transforms, theirs = folder / "transforms.trf", folder / "vidstab.mp4"
    subprocess.run([*ffmpeg, "-vf", f"vidstabdetect=result={transforms}", "-f", "null", "-"], check=True)
    subprocess.run([*ffmpeg, "-vf", f"vidstabtransform=input={transforms}", *ENCODER, theirs], check=True)
    options = ["--backend", "cpu", "--out", folder / "out", *(f"--set={setting}" for setting in settings)]
    subprocess.run([skysift, "run", "stabilize", video, *options], check=True, capture_output=True)
    (ours,) = (folder / "out").glob("*.mp4")

    for name, path in ((video.name, video), ("  vid.stab", theirs), ("  skysift", ours)):
        print(f"{name}: {describe(path, video)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("skysift", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--set", action="append", default=[], help="changes the graph")
    args = parser.parse_args()
    for video in args.videos:
        with tempfile.TemporaryDirectory() as folder:
            compare(args.skysift, video, args.set, Path(folder))


if __name__ == "__main__":
    main()
