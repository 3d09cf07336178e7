"""Makes pictures and clips for the tests, with FFmpeg's command line."""

import subprocess
from pathlib import Path

import cv2
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
H264 = "-c:v libx264 -preset veryfast -crf 16 -g 10 -sc_threshold 0 -bf 0 -pix_fmt yuv420p"


def ffmpeg(*arguments, stdin=None):
    """Run FFmpeg and return its standard output. Strings are split into words; paths are not."""
    words = [word for a in arguments for word in (a.split() if isinstance(a, str) else [f"file:{a}"])]
    command = ["ffmpeg", "-v", "error", "-y", *words]
    return subprocess.run(command, input=stdin or b"", stdout=subprocess.PIPE, check=True).stdout


def texture(width, height, seed=1):
    """An RGB picture with detail at many scales, and smooth colour."""
    random = np.random.default_rng(seed)

    def noise(cell, channels):
        coarse = random.normal(size=(height // cell + 2, width // cell + 2, channels))
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).reshape(height, width, -1)

    picture = 128 + 20 * sum(noise(cell, 1) for cell in (3, 8, 24)) + 20 * noise(64, 3)
    return picture.clip(0, 255).astype(np.uint8)


def make_clip(path, encoding=H264, frames=30, size=(320, 240)):
    """Encode a pan over a texture, two pixels right and one down a frame, at 25 fps."""
    width, height = size
    ground = texture(width + 2 * frames, height + frames)
    raw = b"".join(ground[n : n + height, 2 * n : 2 * n + width].tobytes() for n in range(frames))
    ffmpeg(f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r 25 -i -", encoding, path, stdin=raw)
    return path
