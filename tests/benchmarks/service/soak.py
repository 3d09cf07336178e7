"""Runs the service while cameras are killed and frozen and files come and go, and watches what it holds.

    soak.py SKYSIFT [--minutes M]

It prints resident memory, threads and descriptors for each tenth of the run. The exit status is 1 if the last
three tenths took more than the three after the first, if a file was not done, or if the service ended badly.
"""

import argparse
import itertools
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end/support"))
from camera_servers import GStreamerServer, Login
from media import make_clip
from publishing import unused_endpoint

LOGIN = Login("viewer", "secret")
SIZE = (160, 120)
FILES_KEPT = 20
SECONDS_BETWEEN_MISHAPS = 7
ALLOWED_GROWTH = 1.05


def write_graph(folder, servers, endpoint):
    cameras = {
        f"camera{n}": {"url": server.url(stream, f"{LOGIN.user}:{LOGIN.password}"), "timeout": 2}
        for n, (server, stream) in enumerate(itertools.product(servers, ("a", "b")))
    }
    graph = {
        "sources": {"cards": {"path": str(folder / "cards"), "watch": True}, **cameras},
        "stages": {
            "gray": {"type": "grayscale", "input": "frame"},
            "features": {"type": "sift", "input": "gray", "upscale": False, "max_keypoints": 64},
        },
        "sinks": {
            "live": {"type": "zeromq", "input": "features", "bind": endpoint},
            "archive": {"type": "record", "input": "features"},
        },
    }
    (folder / "graph.yaml").write_text(json.dumps(graph))
    return folder / "graph.yaml"


def holdings(pid):
    """Resident MiB, threads and descriptors."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return int(status["VmRSS"].split()[0]) / 1024, int(status["Threads"]), descriptors


def mishaps(servers):
    """Each step kills or freezes a server, or mends it."""
    chance = random.Random(1)
    while True:
        server = chance.choice(servers)
        harm, mend = chance.choice([(server.kill, server.start), (server.freeze, server.thaw)])
        yield harm()
        yield mend()


def recording_of(folder, number):
    return folder / f"out/day{number // 100}/{number}.mp4.msgpack"


def deliver_file(folder, clip, number):
    """Copies one more in, each with bytes of its own, and deletes an old one once it is done."""
    target = folder / f"cards/day{number // 100}/{number}.mp4"
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(clip.read_bytes() + (16).to_bytes(4, "big") + b"free" + number.to_bytes(8, "big"))
    old = number - FILES_KEPT
    if recording_of(folder, old).exists():
        (folder / f"cards/day{old // 100}/{old}.mp4").unlink()


def soak(skysift, seconds, folder, stack):
    (folder / "cards").mkdir()
    clip = make_clip(folder / "clip.mp4", size=SIZE)
    other_size = make_clip(folder / "other.mp4", size=SIZE[::-1])
    streams = {"a": [clip], "b": [clip, other_size]}
    servers = [stack.enter_context(GStreamerServer(folder, streams, LOGIN)) for _ in range(2)]
    endpoint = stack.enter_context(unused_endpoint("tcp"))
    http = stack.enter_context(unused_endpoint("tcp")).removeprefix("tcp://")

    log = stack.enter_context((folder / "log").open("w"))
    command = [
        skysift,
        "run",
        write_graph(folder, servers, endpoint),
        "--out",
        folder / "out",
        "--http",
        http,
    ]
    service = subprocess.Popen(command, stderr=log)
    subscriber = subprocess.Popen([skysift, "subscribe", endpoint], stdout=subprocess.DEVNULL, stderr=log)
    stack.callback(service.kill)
    stack.callback(subscriber.kill)

    samples, troubles, end = [], mishaps(servers), time.monotonic() + seconds
    while time.monotonic() < end and service.poll() is None:
        time.sleep(1)
        deliver_file(folder, clip, len(samples))
        if len(samples) % SECONDS_BETWEEN_MISHAPS == 0:
            next(troubles)
        urllib.request.urlopen(f"http://{http}/metrics").close()
        samples.append(holdings(service.pid))

    time.sleep(FILES_KEPT)
    service.send_signal(signal.SIGTERM)
    status = service.wait()
    missing = [number for number in range(len(samples)) if not recording_of(folder, number).exists()]
    print(*(line for line in (folder / "log").read_text().splitlines()[-12:]), sep="\n")
    print(f"exit status {status}; {len(samples)} files, {len(missing)} of them not done")
    return np.array(samples), status == 0 and not missing


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("skysift", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        samples, ended_well = soak(arguments.skysift, arguments.minutes * 60, Path(folder), stack)

    peaks = np.array([tenth.max(axis=0) for tenth in np.array_split(samples, 10)])
    for name, values in zip(("resident MiB", "threads", "descriptors"), peaks.T, strict=True):
        print(f"{name:<14}" + "".join(f"{value:7.1f}" for value in values))
    is_flat = (peaks[-3:].max(axis=0) <= ALLOWED_GROWTH * peaks[1:4].max(axis=0)).all()
    sys.exit(0 if ended_well and is_flat else 1)


if __name__ == "__main__":
    main()
