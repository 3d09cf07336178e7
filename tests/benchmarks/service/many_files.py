"""Measures how time and memory grow with the number of small files, which all lie in one folder."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from small_files import command_for, make_folder

# A child's peak starts at its parent's size, so a small process has to be the parent.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)
IDLE_SECONDS = 60


def measure(command):
    """Returns the seconds, the CPU seconds and the peak resident MiB."""
    start = time.monotonic()
    report = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True, check=True)
    return time.monotonic() - start, *map(float, report.stdout.split())


def measure_idle_watch(command):
    """Returns the share of a core and the resident MiB, once the files have been found finished."""
    with subprocess.Popen([*command, "--watch"], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Skipped" in line)
        tasks = Path(f"/proc/{process.pid}/task")

        def cpu_seconds():
            return sum(int(file.read_text().split()[0]) for file in tasks.glob("*/schedstat")) / 1e9

        before = cpu_seconds()
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds() - before) / IDLE_SECONDS
        resident = re.search(r"VmRSS:\s+(\d+)", (tasks.parent / "status").read_text())[1]
        process.terminate()
        process.communicate()
    return share, int(resident) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skysift")
    parser.add_argument("counts", nargs="*", type=int, default=[1000, 10_000])
    parser.add_argument("--watch", action="store_true", help="also measure a service that has nothing to do")
    arguments = parser.parse_args()

    first = None
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as name:
            folder = make_folder(Path(name) / "in", count, frames=2, per_folder=count)
            command = command_for(arguments.skysift, folder, Path(name) / "out")
            figures = measure(command)
            first = first or figures
            parts = zip(figures, first, ["s", "CPU s", "MiB"], strict=True)
            print(
                f"{count} files:",
                ", ".join(f"{now:.1f} {unit} (x{now / base:.3f})" for now, base, unit in parts),
            )
            print(f"  all skipped: {measure(command)[0]:.1f} s", flush=True)
            if arguments.watch:
                share, resident = measure_idle_watch([*command, "--patience", "0"])
                print(f"  watched: {share:.1%} of a core, {resident:.1f} MiB")


if __name__ == "__main__":
    main()
