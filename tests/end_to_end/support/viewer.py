"""Runs the real binary on cameras, and subscribes to its gray pictures."""

import json
import os
import signal
import time
from collections import defaultdict

import skysift
from publishing import PATIENCE, Process


class Viewer:
    """`sources` gives the settings of the graph's sources, and `arguments` go on the command line.

    `under` is a command that starts the binary, such as prlimit with its options.
    """

    def __init__(self, binary, folder, endpoint, *arguments, sources=None, env=None, under=()):
        graph = {
            "stages": {"gray": {"type": "grayscale", "input": "frame"}},
            "sinks": {
                "live": {"type": "zeromq", "input": "gray", "bind": endpoint},
                "archive": {"type": "record", "input": "gray"},
            },
        }
        (folder / "graph.yaml").write_text(json.dumps(graph | ({"sources": sources} if sources else {})))
        self.out = folder / "out"
        self.seen = defaultdict(list)  # By source.
        self._messages = skysift.subscribe(endpoint, timeout=PATIENCE)
        command = [*under, binary, "run", folder / "graph.yaml", "--out", self.out, *arguments]
        self.process = Process(command, folder, env=os.environ | (env or {}))

    def until(self, condition):
        """Returns the messages up to the first that meets the condition."""
        deadline = time.monotonic() + PATIENCE
        taken = []
        for message in self._messages:
            taken.append(message)
            self.seen[message.source].append(message)
            if condition(message):
                return taken
            if time.monotonic() > deadline:
                break
        raise AssertionError(self.process.log)

    def fresh(self, count, source=None):
        """Waits for `count` frames that arrive from now on, and returns them."""
        now, found = time.time(), []

        def is_last(message):
            if message.header["received"] > now and source in (None, message.source):
                found.append(message)
            return len(found) == count

        self.until(is_last)
        return found

    def stop(self):
        """Returns the log."""
        self.process.popen.send_signal(signal.SIGTERM)
        assert self.process.finish() == 0, self.process.log
        return self.process.log

    def close(self):
        self.process.popen.kill()
        self.process.popen.wait()
        self._messages.close()
