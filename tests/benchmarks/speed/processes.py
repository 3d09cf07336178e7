"""Times whole processes, and watches their memory."""

import os
import re
import select
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple


class FailedError(Exception):
    """A program failed, or did not do all of its work."""


class Run(NamedTuple):
    seconds: float
    resident_mib: float
    log: str


def wait_for(process):
    """Returns the peak of resident memory in MiB. wait4 would count this process's too."""
    peak = 0
    ended = os.pidfd_open(process.pid)
    while not select.select([ended], [], [], 0.02)[0]:
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1]) / 1024
    os.close(ended)
    process.wait()
    return peak


def run_together(*commands):
    """The time until all are done, the first one's memory, and what they all wrote."""
    with tempfile.TemporaryFile("a+") as log, ExitStack() as cleanup:
        start = time.perf_counter()
        processes = []
        for command in commands:
            processes.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
            cleanup.callback(processes[-1].kill)
        peak = wait_for(processes[0])
        has_failed = any(process.wait() != 0 for process in processes)
        seconds = time.perf_counter() - start
        log.seek(0)
        text = log.read()
    if has_failed:
        raise FailedError(f"{Path(commands[0][0]).name} failed:\n{text[-1000:]}")
    return Run(seconds, peak, text)


def run_pooled(jobs, at_once):
    """The time for all jobs. Each is a list of commands to run in turn."""
    start = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        peaks = list(pool.map(lambda job: max(run_together(command).resident_mib for command in job), jobs))
    return Run(time.perf_counter() - start, max(peaks), "")


class CardMemory:
    """The most memory in use on the card while the block runs, in MiB."""

    def __enter__(self):
        query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=250"]
        self.sampler = subprocess.Popen(query, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self.sampler.terminate()
        self.peak = max(map(int, self.sampler.communicate()[0].split()), default=0)
