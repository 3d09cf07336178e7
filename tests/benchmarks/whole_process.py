"""Times the whole skysift process beside its peers, and measures its memory.

    whole_process.py gpu|cpu SKYSIFT VIDEO...

Each video is repeated, without encoding it again, until it is long enough to hide the start-up.
The start-up is the time for the video as it is, so give one of about a second.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

FILES_AT_ONCE = 14
GPU_PIXELS = 50e9  # in the long clip: about 24,000 frames of 1080p
CPU_PIXELS = 0.25e9
PUBLISHING_GRAPH = """
stages:
  gray:     {type: grayscale, input: frame}
  features: {type: sift, input: gray}
sinks:
  live:     {type: zeromq, input: features, bind: "tcp://127.0.0.1:5599"}
"""
OPENCV_PROGRAM = """
import sys, cv2
video, sift = cv2.VideoCapture(sys.argv[1]), cv2.SIFT_create(4096)
while (frame := video.read()[1]) is not None:
    sift.detectAndCompute(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), None)
"""


class Clip(NamedTuple):
    path: Path
    frames: int
    width: int
    height: int


class Run(NamedTuple):
    seconds: float
    resident_mib: float


def probe(path):
    entries = ["-count_packets", "-show_entries", "stream=width,height,nb_read_packets", "-of", "csv=p=0"]
    text = subprocess.check_output(
        ["ffprobe", "-v", "error", "-select_streams", "v:0", *entries, path], text=True
    )
    width, height, frames = (int(field) for field in text.strip().split(",")[:3])
    return Clip(path, frames, width, height)


def repeated(clip, pixels, folder):
    times = max(1, round(pixels / (clip.frames * clip.width * clip.height)))
    path = folder / f"{times}x-{clip.path.name}"
    loop = ["-stream_loop", str(times - 1), "-i", clip.path, "-map", "0:v:0", "-c", "copy", path]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *loop], check=True)
    return clip._replace(path=path, frames=clip.frames * times)


def run_together(*commands):
    """The time until all commands are done, and the first one's peak memory."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log) for command in commands]
        _, status, usage = os.wait4(processes[0].pid, 0)
        if status != 0 or any(process.wait() != 0 for process in processes[1:]):
            for process in processes[1:]:
                process.kill()
            log.seek(0)
            sys.exit(f"{commands[0]} or its companions failed:\n{log.read().decode()}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024)


class CardMemory:
    """The most memory in use on the card while the block runs, in MiB."""

    def __enter__(self):
        query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=250"]
        self.sampler = subprocess.Popen(query, stdout=subprocess.PIPE, text=True)
        self.samples = []
        self.reader = threading.Thread(target=lambda: self.samples.extend(map(int, self.sampler.stdout)))
        self.reader.start()
        return self

    def __exit__(self, *_):
        self.sampler.terminate()
        self.reader.join()
        self.peak = max(self.samples, default=0)


def report(clip, what, frames, run, extra=""):
    rate = f"{frames / run.seconds:7.1f} fps ({frames} frames in {run.seconds:.2f} s)"
    print(
        f"{clip.width}x{clip.height} {what:<28}{rate}, {run.resident_mib:.0f} MiB resident{extra}", flush=True
    )


def time_on_gpu(skysift, clip, folder):
    graph = folder / "publish.yaml"
    graph.write_text(PUBLISHING_GRAPH)

    def ours(paths):
        publisher = [skysift, "run", graph, "--backend", "cuda", *paths]
        return run_together(publisher, [skysift, "subscribe", "tcp://127.0.0.1:5599"])

    def ffmpeg(paths):
        nvdec = ["ffmpeg", "-v", "error", "-nostdin", "-hwaccel", "cuda", "-hwaccel_output_format", "cuda"]
        return run_together(*[[*nvdec, "-i", path, "-f", "null", "-"] for path in paths])

    def copies(original, count):
        for index in range(count):
            copy = folder / f"copy{index}-{original.path.name}"
            if not copy.exists():
                copy.hardlink_to(original.path)
            yield copy

    def measure(what, program, video, files):
        start_up = program(list(copies(short, files)))
        with CardMemory() as card:
            run = program(list(copies(video, files)))
        steady = files * (video.frames - short.frames) / (run.seconds - start_up.seconds)
        extra = f", {card.peak} MiB on the card; start-up {start_up.seconds:.2f} s, {steady:.0f} fps after it"
        report(clip, what, files * video.frames, run, extra)

    short = repeated(clip, 0, folder)
    part = repeated(clip, GPU_PIXELS / FILES_AT_ONCE, folder)
    measure("skysift, one file", ours, repeated(clip, GPU_PIXELS, folder), 1)
    measure("FFmpeg NVDEC, one file", ffmpeg, part, 1)
    measure(f"skysift, {FILES_AT_ONCE} files", ours, part, FILES_AT_ONCE)
    measure(f"FFmpeg NVDEC, {FILES_AT_ONCE} files", ffmpeg, part, FILES_AT_ONCE)


def time_on_cpu(skysift, clip, folder):
    long = repeated(clip, CPU_PIXELS, folder)
    features = [skysift, "run", "features", long.path, "--backend", "cpu", "--out", folder]
    upscale = ["--set", "stages.features.upscale=true"]
    report(clip, "skysift", long.frames, run_together(features))
    report(clip, "skysift, upscale", long.frames, run_together(features + upscale))
    report(clip, "OpenCV", long.frames, run_together([sys.executable, "-c", OPENCV_PROGRAM, long.path]))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("skysift", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    arguments = parser.parse_args()
    for video in arguments.videos:
        with tempfile.TemporaryDirectory() as folder:
            time_on = time_on_gpu if arguments.device == "gpu" else time_on_cpu
            time_on(arguments.skysift, probe(video), Path(folder))


if __name__ == "__main__":
    main()
