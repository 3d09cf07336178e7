"""Runs the real binary in the background, for the tests of the sinks and the client."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

FRAMES = 30  # In the `clip` fixture.
PATIENCE = 120  # Seconds. It only keeps a broken build from hanging the suite.

# "large" has 1.2 MB a frame, so a few clips overflow every queue between a publisher and a subscriber.
STAGES = """
stages:
  gray:     {type: grayscale, input: frame}
  gray2:    {type: resize, input: gray, width: 32, height: 24}
  large:    {type: resize, input: gray, width: 1280, height: 960}
  huge:     {type: resize, input: gray, width: 2560, height: 1920}
  features: {type: sift, input: gray}
"""


def record_sink(stages):
    return f"archive: {{type: record, input: [{stages}]}}"


def zeromq_sink(stages, endpoint, subscribers=1):
    return f'live: {{type: zeromq, input: [{stages}], bind: "{endpoint}", subscribers: {subscribers}}}'


def copies_of(clip, folder, count):
    """Fills a new folder with 0.mp4, 1.mp4, ..."""
    folder.mkdir()
    for index in range(count):
        shutil.copy(clip, folder / f"{index}.mp4")
    return folder


@contextmanager
def unused_endpoint(transport):
    if transport == "ipc":
        with tempfile.TemporaryDirectory() as folder:  # pytest's folders are too long for a socket.
            yield f"ipc://{folder}/socket"
        return
    # While this socket is bound, the system gives the port to nobody else; a listener can still take it.
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reservation.getsockname()[1]}"


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class Process:
    """A command in the background, with its output in files."""

    def __init__(self, command, folder, **options):
        folder = Path(tempfile.mkdtemp(dir=folder))
        self._output, self._log = folder / "stdout", folder / "stderr"
        with self._output.open("wb") as output, self._log.open("wb") as log:
            self.popen = subprocess.Popen(command, stdout=output, stderr=log, **options)

    @property
    def output(self):
        return self._output.read_text()

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def is_running(self):
        return self.popen.poll() is None

    def await_log(self, pattern):
        wait_until(lambda: re.search(pattern, self.log) or not self.is_running(), repr(pattern))
        assert re.search(pattern, self.log), self.log

    def finish(self):
        """Returns the exit status."""
        return self.popen.wait(PATIENCE)


class Launcher:
    """Starts processes, and kills those that are left when it is closed."""

    def __init__(self, binary, folder):
        self.out = folder / "out"
        self._binary = binary
        self._folder = folder
        self._started = []

    def skysift(self, *arguments, **options):
        return self._start([self._binary, *arguments], **options)

    def run(self, sinks, *inputs, **options):
        graph = self._folder / f"graph{len(self._started)}.yaml"
        graph.write_text(STAGES + "sinks:\n" + "".join(f"  {sink}\n" for sink in sinks))
        return self.skysift("run", graph, *inputs, "--out", self.out, "--backend", "cpu", **options)

    def python(self, program):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        return self._start([sys.executable, "-c", program], env=environment)

    def close(self):
        for process in self._started:
            process.popen.kill()
            process.popen.wait()

    def _start(self, command, **options):
        self._started.append(Process(command, self._folder, **options))
        return self._started[-1]
