"""The inputs of the speed benchmarks, rendered over an aerial photo."""

import subprocess
from dataclasses import dataclass

import cv2
import numpy as np

HEAP_FILES = 1000
# The threads are fixed, since a short clip's bit rate grows with them: twofold on 16 cores.
X264 = ("-c:v", "libx264", "-preset", "veryfast", "-threads", "3", "-pix_fmt", "yuv420p")
H264 = (*X264, "-bf", "0")
H264_WITH_B_FRAMES = (*X264, "-bf", "3")
X265_SETTINGS = "log-level=error:bframes=0:open-gop=0:frame-threads=1"
X265 = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", X265_SETTINGS)
HEVC = (*X265, "-pix_fmt", "yuv420p")
HEVC_10_BITS = (*X265, "-pix_fmt", "yuv420p10le")
JPEG = ("-c:v", "mjpeg", "-q:v", "2", "-pix_fmt", "yuvj422p", "-update", "1")


@dataclass(frozen=True)
class Input:
    """One key-frame interval of a video, or one photo. A benchmark repeats it."""

    name: str
    width: int
    height: int
    neighbour: str | None = None  # The tuned input whose cost for a pixel this one is held against.
    coding: tuple[str, ...] = H264
    bits_per_pixel: float = 0.4
    frames: int = 30
    rate: int = 30
    scene: str = "ground"
    files: int = 1  # So many long files at once.
    is_heap: bool = False  # It grows by files, up to HEAP_FILES, and not in length.

    @property
    def pixels(self):
        return self.width * self.height

    @property
    def is_photo(self):
        return self.coding == JPEG

    @property
    def sample_name(self):
        """Many videos are copies of the neighbour."""
        if self.is_photo:
            return f"{self.name}.jpg"
        return f"{self.neighbour if self.is_heap or self.files > 1 else self.name}.mp4"

    @property
    def differs_for_stages(self):
        """Whether its decoded luma is of a size or a scene of its own."""
        twin = INPUTS_BY_NAME.get(self.neighbour)
        return not self.is_photo and (twin is None or (self.pixels, self.scene) != (twin.pixels, twin.scene))


# The bit rates are those of drones' cameras.
INPUTS = [
    Input("1080p", 1920, 1080),
    Input("4K", 3840, 2160),
    Input("320x240", 320, 240, "1080p"),
    Input("1596x908", 1596, 908, "1080p"),
    Input("2.7K", 2704, 1520, "1080p"),
    Input("5.4K", 5472, 3078, "4K", HEVC, bits_per_pixel=0.2, frames=15),
    Input("8K", 7680, 4320, "4K", HEVC, bits_per_pixel=0.12, frames=15),
    Input("10-bit", 3840, 2160, "4K", HEVC_10_BITS, bits_per_pixel=0.2, rate=60),
    Input("long-GOP", 1920, 1080, "1080p", H264_WITH_B_FRAMES, frames=300),
    Input("flat", 1920, 1080, "1080p", scene="flat"),
    Input("busy", 1920, 1080, "1080p", scene="busy"),
    Input("14-files", 1920, 1080, "1080p", files=14),
    Input("14-files-4K", 3840, 2160, "4K", files=14),
    Input("clips", 1920, 1080, "1080p", is_heap=True),
    Input("photos", 5472, 3648, "4K", JPEG, frames=1, is_heap=True),
]
INPUTS_BY_NAME = {each.name: each for each in INPUTS}


def ground_for(photo, spec):
    """The photo at the input's scale. Larger frames see more of it, mirrored, and not a blur of it."""
    zoom = 0.2 if spec.scene == "busy" else min(1.25 * spec.width / photo.shape[1], 1.2)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    ground = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=method).astype(np.float32)
    contrast, grain = {"ground": (1, 1), "flat": (0.02, 0.5), "busy": (2, 12)}[spec.scene]
    noise = grain * np.random.default_rng(1).standard_normal((*ground.shape[:2], 1), np.float32)
    return ((ground - ground.mean()) * contrast + 120 + noise).clip(0, 255).astype(np.uint8)


def frames_over(ground, spec):
    """The camera flies a small circle and shakes, so that a repeat of the clip makes no jump."""
    shake = np.random.default_rng(2).normal(0, spec.width / 2000, (spec.frames, 2))
    radius = spec.width / 3000 * spec.frames
    for index in range(spec.frames):
        phase = 2 * np.pi * index / spec.frames
        pose = cv2.getRotationMatrix2D((spec.width / 2, spec.height / 2), 0.5 * np.sin(phase), 1)
        pose[:, 2] += radius * np.array([1 + np.sin(phase), 1 - np.cos(phase)]) + shake[index]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        yield cv2.warpAffine(ground, pose, (spec.width, spec.height), None, flags, cv2.BORDER_REFLECT)


def render(spec, photo, folder):
    """Returns the input's file in `folder`, and makes it unless it is there."""
    path = folder / spec.sample_name
    if path.exists():
        return path
    size = f"{spec.width}x{spec.height}"
    raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", size, "-r", str(spec.rate), "-i", "-"]
    bit_rate = str(round(spec.bits_per_pixel * spec.pixels * spec.rate))
    timing = [] if spec.is_photo else ["-b:v", bit_rate, "-g", str(spec.frames), "-sc_threshold", "0"]
    unfinished = path.with_stem("unfinished-" + spec.name)
    command = ["ffmpeg", "-v", "error", "-y", *raw, *spec.coding, *timing, unfinished]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        for frame in frames_over(ground_for(photo, spec), spec):
            encoder.stdin.write(frame.data)
    if encoder.returncode != 0:
        raise SystemExit(f"FFmpeg could not encode {path}")
    return unfinished.rename(path)


def lay_out(spec, sample, count, folder):
    """Fills a new folder with `count` times the input, and returns its files."""
    folder.mkdir()
    first = folder / f"DJI_0000{sample.suffix}"
    if spec.is_heap:
        first.write_bytes(sample.read_bytes())
    else:
        repeats = ["-stream_loop", str(count - 1), "-i", sample, "-c", "copy", first]
        subprocess.run(["ffmpeg", "-v", "error", *repeats], check=True)
    for index in range(1, count if spec.is_heap else spec.files):
        first.with_stem(f"DJI_{index:04}").hardlink_to(first)
    return sorted(folder.iterdir())
