"""Runs the real binary to its end, and reads what it recorded."""

import hashlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import skysift
from folders import files_in
from media import ON_TWO_CORES
from publishing import PATIENCE


def graph_of(recorded, **stages):
    """A graph with the stage `gray` and those given, which records the stages in `recorded`."""
    stages = {"gray": "type: grayscale, input: frame", **stages}
    lines = "".join(f"  {name}: {{{settings}}}\n" for name, settings in stages.items())
    return f"stages:\n{lines}sinks:\n  archive: {{type: record, input: [{recorded}]}}\n"


GRAY = graph_of("gray")  # The decoders leave the colour out for this one.
GRAY_AND_COLOR = graph_of("gray, frame")

# A child's peak starts at its parent's size, and pytest is larger than skysift. So this is the parent.
MEASURE_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print("peak", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


class Recording:
    """One source's `messages` and `ends`, by stage."""

    def __init__(self, path):
        self.messages, self.ends = defaultdict(list), {}
        for event in skysift.read(path, ends=True, strict=False):
            if isinstance(event, skysift.End):
                self.ends[event.stage] = event
            else:
                self.messages[event.stage].append(event)

    def images(self, stage):
        return [message["image"] for message in self.messages[stage]]

    @property
    def status(self):
        (status,) = {end.status for end in self.ends.values()}
        return status


@dataclass
class Outcome:
    status: int
    log: str
    out: Path

    def recording(self, source):
        path = self.out / f"{source}.msgpack"
        assert path.is_file(), self.log
        return Recording(path)

    def sources(self):
        """Those that have a recording. Any other file in the output folder but the state is listed too."""
        return sorted(file.removesuffix(".msgpack") for file in files_in(self.out))

    def digests(self):
        recordings = {source: self.out / f"{source}.msgpack" for source in self.sources()}
        assert recordings, self.log
        return {source: hashlib.sha256(path.read_bytes()).hexdigest() for source, path in recordings.items()}

    def errors_about(self, name):
        """The causes that the log gives for a file."""
        return re.findall(rf"error: (?:.*/)?{re.escape(name)}: (.+)", self.log)


class Program:
    def __init__(self, binary, tmp_path_factory):
        self._binary = binary
        self._tmp_path_factory = tmp_path_factory

    def command(self, *arguments, cwd=None, env=None, under=()):
        """`under` is a command that starts the binary, such as prlimit with its options."""
        return subprocess.run(
            [*under, self._binary, *arguments],
            cwd=cwd or self._tmp_path_factory.mktemp("cwd"),
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )

    def run(self, graph, *arguments, backend="cpu", out=None, cwd=None, under=()):
        """Runs the text `graph`. Unless `out` is given, the results go to a new folder."""
        folder = self._tmp_path_factory.mktemp("run")
        (folder / "graph.yaml").write_text(graph)
        out = out or folder / "out"
        options = ["--backend", backend, "--out", out]
        result = self.command(
            "run", folder / "graph.yaml", *options, *arguments, cwd=cwd or folder, under=under
        )
        assert result.stdout == ""
        return Outcome(result.returncode, result.stderr, out)

    def peak_mebibytes(self, graph, *arguments, out=None):
        """The most memory that a run takes on two cores. With more, it would do more files at once."""
        without_quarantine = ["env", "ASAN_OPTIONS=quarantine_size_mb=0"]  # It would keep what is freed.
        under = [*ON_TWO_CORES, *without_quarantine, sys.executable, "-c", MEASURE_PEAK]
        outcome = self.run(graph, *arguments, out=out, under=under)
        assert outcome.status == 0, outcome.log
        return int(outcome.log.split()[-1]) / 1024


def is_sanitized(binary):
    return any(mark in binary.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))
