"""Other programs for a workload's files. Each function times one, or returns None if it has no such work."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from inputs import Input
from processes import run_pooled, run_together

FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
X264 = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-pix_fmt", "yuv420p"]
CORES = len(os.sched_getaffinity(0))
NVDEC_SESSIONS = 14  # Two for each engine of an H100.


class Job(NamedTuple):
    backend: str
    spec: Input
    files: list[Path]
    frames: int
    out: Path


def with_opencv(task, job):
    return run_together(
        [sys.executable, Path(__file__).with_name("opencv_program.py"), task, job.out, *job.files]
    )


def decoding(job):
    """FFmpeg with a process for each video, on NVDEC if there is a GPU; OpenCV for photos."""
    if job.spec.is_photo:
        return with_opencv("decode", job)
    is_gpu = job.backend == "cuda"
    hardware = ["-hwaccel", "cuda", "-hwaccel_output_format", "cuda"] if is_gpu else []
    commands = [[[*FFMPEG, *hardware, "-i", file, "-f", "null", "-"]] for file in job.files]
    return run_pooled(commands, NVDEC_SESSIONS if is_gpu else CORES)


def transcoding(job):
    return run_pooled([[[*FFMPEG, "-i", file, *X264, job.out / file.name]] for file in job.files], CORES)


@cache
def has_vid_stab():
    return "vidstabdetect" in subprocess.check_output([*FFMPEG, "-filters"], text=True)


def vid_stab_passes(video, result):
    transforms = result.with_suffix(".trf")
    return [
        [*FFMPEG, "-i", video, "-vf", f"vidstabdetect=result={transforms}", "-f", "null", "-"],
        [*FFMPEG, "-i", video, "-vf", f"vidstabtransform=input={transforms}", *X264, result],
    ]


def vid_stab(job):
    jobs = [vid_stab_passes(file, job.out / file.name) for file in job.files]
    return run_pooled(jobs, CORES) if has_vid_stab() else None


def sift(job):
    return with_opencv("sift", job) if job.backend == "cpu" else None


def jpegs(job):
    return with_opencv("jpg", job)


def pngs(job):
    return with_opencv("png", job)
