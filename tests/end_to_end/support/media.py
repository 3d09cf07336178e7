"""Makes pictures and clips for the tests, with FFmpeg's command line."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np

ROOT = Path(__file__).resolve().parents[3]
ON_TWO_CORES = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
H264 = "-c:v libx264 -preset veryfast -crf 16 -g 10 -sc_threshold 0 -bf 0 -pix_fmt yuv420p"


def ffmpeg(*arguments, stdin=None):
    """Run FFmpeg and return its standard output. Strings are split into words; paths are not."""
    words = [word for a in arguments for word in (a.split() if isinstance(a, str) else [f"file:{a}"])]
    # The encoders take threads by the cores, and with more of them would give a test other bytes.
    command = [*ON_TWO_CORES, "ffmpeg", "-v", "error", "-y", *words]
    return subprocess.run(command, input=stdin or b"", stdout=subprocess.PIPE, check=True).stdout


def texture(width, height, seed=1):
    """An RGB picture with detail at many scales, and smooth colour."""
    random = np.random.default_rng(seed)

    def noise(cell, channels):
        coarse = random.normal(size=(height // cell + 2, width // cell + 2, channels))
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).reshape(height, width, -1)

    picture = 128 + 20 * sum(noise(cell, 1) for cell in (3, 8, 24)) + 20 * noise(64, 3)
    return picture.clip(0, 255).astype(np.uint8)


def make_clips(encodings, frames, size):
    """Encode a pan over a texture, two pixels right and one down a frame, at 25 fps, for each path."""
    width, height = size
    ground = texture(width + 2 * frames, height + frames)
    raw = b"".join(ground[n : n + height, 2 * n : 2 * n + width].tobytes() for n in range(frames))
    outputs = [argument for path, encoding in encodings.items() for argument in (encoding, path)]
    ffmpeg(f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r 25 -i -", *outputs, stdin=raw)


def make_clip(path, encoding=H264, frames=30, size=(320, 240)):
    make_clips({path: encoding}, frames, size)
    return path


def packet_spans(path):
    """The offset in the file and the size of each video packet, in decoding order."""
    query = ["-select_streams", "v", "-show_entries", "packet=pos,size", "-of", "json"]
    listing = subprocess.run(["ffprobe", "-v", "error", *query, path], stdout=subprocess.PIPE, check=True)
    return [(int(packet["pos"]), int(packet["size"])) for packet in json.loads(listing.stdout)["packets"]]


def packet_middles(path):
    return [offset + size // 2 for offset, size in packet_spans(path)]


def largest_difference(picture, expected):
    assert picture.shape == expected.shape
    return np.abs(picture.astype(np.int16) - expected).max()
