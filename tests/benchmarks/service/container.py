"""Runs an image, confined, on a mounted folder and then on a camera, for a subscriber outside it.

    container.py IMAGE CLIP [--engine COMMAND] [--run-options OPTIONS] [--starts N]

CLIP is a short H.264 video. It prints the image's size, the time from the engine's command to the first
message, and the time that a stop takes. It fails if a frame is missing, the health check is wrong, or a stop
is not clean.
"""

import argparse
import itertools
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import skysift

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end/support"))
from camera_servers import MediaMtxServer
from media import packet_spans
from publishing import PATIENCE, unused_endpoint

CONFINED = shlex.split("--read-only --tmpfs /tmp --cap-drop ALL --security-opt no-new-privileges")
CAMERA_FRAMES = 30


class Engine:
    def __init__(self, arguments):
        self._command = shlex.split(arguments.engine)
        self._run_options = shlex.split(arguments.run_options)
        self.image = arguments.image

    def __call__(self, *arguments):
        return subprocess.run([*self._command, *arguments], capture_output=True, text=True, check=False)

    def inspect(self, kind, name):
        return json.loads(self(kind, "inspect", name).stdout)[0]

    @contextmanager
    def container(self, folder, options, arguments):
        """Yields its name, and a new folder that it writes to."""
        out = Path(tempfile.mkdtemp(dir=folder))
        out.chmod(0o777)
        options = [*CONFINED, *self._run_options, *options, "--volume", f"{out}:/data/out"]
        command = ["run", "features", *arguments, "--out", "/data/out"]
        started = self("run", "--detach", *options, self.image, *command)
        assert started.returncode == 0, started.stderr
        name = started.stdout.strip()
        try:
            yield name, out
        except BaseException:
            print(self("logs", name).stderr, file=sys.stderr)
            raise
        finally:
            self("rm", "--force", name)


def seconds_to_first_message(engine, folder, clip):
    with unused_endpoint("tcp") as endpoint:
        address = endpoint.removeprefix("tcp://")
    options = ["--volume", f"{clip.parent}:/data/in:ro", "--publish", f"{address}:5555"]
    start = time.monotonic()
    with engine.container(folder, options, ["/data/in", "--publish", "tcp://*:5555"]) as (name, out):
        arrivals = [time.monotonic() for _ in skysift.subscribe(endpoint, timeout=PATIENCE)]
        assert engine("wait", name).stdout.strip() == "0"
        recorded = list(skysift.read(out / f"{clip.name}.msgpack"))
        assert len(arrivals) == len(recorded) == len(packet_spans(clip))
    return arrivals[0] - start


def seconds_to_stop_with_a_camera(engine, folder, clip):
    with (
        MediaMtxServer(folder, {"live": [clip]}) as camera,
        unused_endpoint("tcp") as endpoint,
        unused_endpoint("tcp") as http,
    ):
        arguments = [camera.url("live"), "--publish", endpoint, "--http", http.removeprefix("tcp://")]
        # The camera is on the host's loopback.
        with engine.container(folder, ["--network", "host"], arguments) as (name, out):
            with closing(skysift.subscribe(endpoint, timeout=PATIENCE)) as messages:
                assert len(list(itertools.islice(messages, CAMERA_FRAMES))) == CAMERA_FRAMES
            assert engine("exec", name, "id", "--user").stdout.strip() == "65532"
            assert engine("exec", name, "skysift-health").returncode == 0
            engine("kill", "--signal", "STOP", name)
            assert engine("exec", name, "skysift-health").returncode == 1
            engine("kill", "--signal", "CONT", name)

            start = time.monotonic()
            engine("stop", name)
            seconds = time.monotonic() - start
            assert engine.inspect("container", name)["State"]["ExitCode"] == 0
            (segments,) = out.glob("127*")
            assert len(list(skysift.read(segments))) >= CAMERA_FRAMES
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image")
    parser.add_argument("clip", type=Path)
    parser.add_argument("--engine", default="docker")
    parser.add_argument("--run-options", default="", help="such as '--gpus all'")
    parser.add_argument("--starts", type=int, default=5)
    arguments = parser.parse_args()
    engine = Engine(arguments)

    print(f"Image: {engine.inspect('image', engine.image)['Size'] / 1e6:.0f} MB")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "in").mkdir()
        clip = Path(shutil.copyfile(arguments.clip, folder / "in" / arguments.clip.name))
        starts = [seconds_to_first_message(engine, folder, clip) for _ in range(arguments.starts)]
        print(f"First message: median {statistics.median(starts):.2f} s, at most {max(starts):.2f} s")
        print(f"Stop, with a camera: {seconds_to_stop_with_a_camera(engine, folder, clip):.2f} s")


if __name__ == "__main__":
    main()
