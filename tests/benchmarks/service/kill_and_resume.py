"""Kills a folder run at random moments, and compares what it leaves in the end with an undisturbed run."""

import argparse
import hashlib
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from small_files import command_for, make_folder

FILES_PER_KILL = 20
COMPLETE = re.compile(r"Z (.+): complete, \d+ frames")


def contents(out):
    """A digest of each file. Of the state, which differs from run to run, only the names count."""
    return {
        str(file.relative_to(out)): file.parent.name == ".skysift"
        or hashlib.sha256(file.read_bytes()).digest()
        for file in out.rglob("*")
        if file.is_file()
    }


def run_and_kill(command, chance, seconds_per_file):
    """Kills after some files or, one time in four, during the start. Returns the log."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        log = process.stderr.readline()
        wanted = 0 if chance.random() < 0.25 else chance.randint(1, FILES_PER_KILL // 2)
        while len(COMPLETE.findall(log)) < wanted and (line := process.stderr.readline()):
            log += line
        time.sleep(chance.uniform(0, 5 * seconds_per_file))
        process.kill()
        log += process.stderr.read()
    if process.returncode >= 0:
        sys.exit(f"the run ended before it was killed:\n{log}")
    return log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skysift")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, files = random.Random(arguments.seed), arguments.kills * FILES_PER_KILL

    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        folder = make_folder(root / "in", files, frames=20, per_folder=50)
        start = time.monotonic()
        subprocess.run(command_for(arguments.skysift, folder, root / "calm"), capture_output=True, check=True)
        seconds_per_file = (time.monotonic() - start) / files

        command = command_for(arguments.skysift, folder, root / "killed")
        log, left_partial = "", 0
        for _ in range(arguments.kills):
            log += run_and_kill(command, chance, seconds_per_file)
            left_partial += any((root / "killed").rglob("*.skysift-partial"))
        before_last = len(COMPLETE.findall(log))
        log += subprocess.run(command, capture_output=True, text=True, check=True).stderr
        calm, killed = contents(root / "calm"), contents(root / "killed")

    different = sorted(name for name in calm | killed if calm.get(name) != killed.get(name))
    finished = COMPLETE.findall(log)
    repeats = len(finished) - len(set(finished))
    print(f"{arguments.kills} kills, {left_partial} of which left a partial recording")
    print(f"{before_last} of {files} files were finished between the kills, and {repeats} more than once")
    print(f"{len(different)} files are different, missing or left over", *different, sep="\n")
    return 1 if different or repeats else 0


if __name__ == "__main__":
    sys.exit(main())
