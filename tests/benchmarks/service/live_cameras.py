"""Plays a clip as many cameras, and measures the time from each frame's last packet to a subscriber.

    live_cameras.py SKYSIFT CLIP [--cameras N] [--seconds S] [--warm-up S] [-- OPTION_OF_RUN...]

The cameras are served from here, over TCP on loopback, so the time at which each frame was sent is known.
Their frames and key frames are spread evenly in time, like those of cameras that know nothing of each other.
CLIP is H.264 or HEVC; B-frames add to the delay. The exit status is 1 if a frame was dropped, or if
one picture of the clip gave different features.
"""

import argparse
import gc
import json
import multiprocessing
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import msgpack
import numpy as np
import zmq

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end/support"))
from coded_video import TICKS_PER_SECOND, coded_frames
from publishing import unused_endpoint
from scripted_camera import ScriptedCamera

CAMERAS_PER_PROCESS = 8  # More threads would wait for each other.
PERIOD = 2  # Seconds over which the cameras start: a common distance between key frames.
COOL_DOWN = 2  # Seconds in which the last frames can still arrive.
SAMPLE_BYTES = 4096  # Of the keypoints' positions.


class TimedCamera(ScriptedCamera):
    """It starts `phase` seconds after a multiple of PERIOD on the clock, whenever it is called."""

    def __init__(self, frames, phase):
        super().__init__(frames)
        self.sent = {}  # Unix time, by the frame's time in seconds.
        self._phase = phase

    def start_time(self):
        now = time.monotonic()
        return now + (self._phase - now) % PERIOD

    def send(self, connection, frame, packets):
        data = b"".join(packets)
        self.sent[frame.shown / TICKS_PER_SECOND] = time.time()
        connection.sendall(data)


def serve(frames, phases, pipe):
    """Sends its cameras' URLs, and when asked, their times of sending."""
    with ExitStack() as stack:
        cameras = [stack.enter_context(TimedCamera(frames, phase)) for phase in phases]
        pipe.send([camera.url for camera in cameras])
        pipe.recv()
    pipe.send([camera.sent for camera in cameras])


def start_servers(frames, count):
    interval = frames[0].duration / TICKS_PER_SECOND
    phases = [(n * PERIOD / count // interval + n / count) * interval for n in range(count)]
    pipes = []
    for first in range(0, count, CAMERAS_PER_PROCESS):
        ours, theirs = multiprocessing.Pipe()
        share = phases[first : first + CAMERAS_PER_PROCESS]
        multiprocessing.Process(target=serve, args=(frames, share, theirs), daemon=True).start()
        pipes.append(ours)
    return pipes


def graph_for(urls, endpoint):
    return {
        "sources": {f"camera{n}": {"url": url} for n, url in enumerate(urls)},
        "stages": {
            "gray": {"type": "grayscale", "input": "frame"},
            "features": {"type": "sift", "input": "gray"},
        },
        "sinks": {"live": {"type": "zeromq", "input": "features", "bind": endpoint}},
    }


def listen(endpoint, until, process):
    """For each source, a row for each message: its `time`, its `received`, and when it came here.

    Also a sample of each distinct result.
    """
    rows, samples = {}, set()
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        socket.connect(endpoint)
        while time.time() < until and process.poll() is None:
            if socket.poll(100):
                parts = socket.recv_multipart(copy=False)
                now = time.time()
                header = msgpack.unpackb(parts[1].buffer)
                if header["event"] == "frame":
                    rows.setdefault(header["source"], []).append((header["time"], header["received"], now))
                    samples.add(bytes(parts[2].buffer[:SAMPLE_BYTES]))
    return rows, samples


def delays_of(sent, rows, window):
    """For the frames sent in the window: how many they were, and each one's (sent, received, came here)."""
    shown = np.array(sorted(sent))
    sent_at = np.array([sent[moment] for moment in shown])
    is_counted = (sent_at >= window[0]) & (sent_at < window[1])
    if not rows:
        return is_counted.sum(), np.empty((0, 3))
    times, received, came = np.array(rows).T
    # `time` counts from the first frame that was decoded, which the quickest frames give away.
    offset = (received - times).min() - (sent_at - shown).min()
    index = np.searchsorted((shown[1:] + shown[:-1]) / 2, times + offset)
    return is_counted.sum(), np.column_stack([sent_at[index], received, came])[is_counted[index]]


def report(results):
    """Returns whether every frame came."""
    expected = sum(count for count, _ in results)
    sent, received, came = np.concatenate([delays for _, delays in results]).T
    if came.size == 0:
        sys.exit("no frame came through")
    print(f"{len(results)} cameras: {expected} frames sent, {expected - came.size} dropped")
    for name, start in (("sending", sent), ("last packet", received)):
        p50, p99, most = np.percentile((came - start) * 1000, [50, 99, 100])
        print(f"{name} to subscriber: p50 {p50:.1f} ms, p99 {p99:.1f} ms, most {most:.1f} ms")
    return expected == came.size and all(count > 0 for count, _ in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("skysift", type=Path)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--cameras", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--warm-up", type=float, default=12)
    parser.add_argument("options", nargs="*", help="for skysift run, after --")
    arguments = parser.parse_intermixed_args()
    gc.disable()  # Its pauses would count as delay.

    frames = coded_frames(arguments.clip)
    pipes = start_servers(frames, arguments.cameras)
    urls = [url for pipe in pipes for url in pipe.recv()]
    with tempfile.TemporaryDirectory() as folder, unused_endpoint("tcp") as endpoint:
        graph = Path(folder, "graph.yaml")
        graph.write_text(json.dumps(graph_for(urls, endpoint)))
        start = time.time() + arguments.warm_up
        window = (start, start + arguments.seconds)
        with subprocess.Popen(
            [arguments.skysift, "run", graph, "--out", folder, *arguments.options]
        ) as process:
            try:
                rows, samples = listen(endpoint, window[1] + COOL_DOWN, process)
            finally:
                process.send_signal(signal.SIGTERM)
    for pipe in pipes:
        pipe.send("stop")
    sent = [times for pipe in pipes for times in pipe.recv()]
    if process.returncode != 0:
        sys.exit(f"skysift ended with status {process.returncode}")
    if len(samples) > len(frames):
        sys.exit(f"{len(frames)} pictures gave {len(samples)} different results")
    results = [delays_of(times, rows.get(f"camera{n}"), window) for n, times in enumerate(sent)]
    sys.exit(0 if report(results) else 1)


if __name__ == "__main__":
    main()
