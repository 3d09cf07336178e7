"""Times a workload from its files to its interface, with start-up set apart."""

import math
import re
import statistics
import tempfile
from contextlib import nullcontext
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from figures import Figure
from inputs import HEAP_FILES, lay_out
from process_peers import Job
from processes import CardMemory, FailedError, Run, run_together

LONGER = 4  # The long run over the short one.
# First guesses, in pixels a second. One that is too low costs a second try.
SLOW_GUESS = {"cpu": 2e7, "cuda": 2.5e8}
DECODING_GUESS = {"cpu": 6e7, "cuda": 5e9}
MOST_FRAMES_GUESS = 8000  # A second: small frames do not cost by their pixels.


class Timing(NamedTuple):
    short: Run
    long: Run
    few: int  # The repeats of the input in each.
    many: int
    frames: int  # Of one repeat.

    @property
    def long_frames(self):
        return self.many * self.frames

    @property
    def added_seconds(self):
        return self.long.seconds - self.short.seconds

    @property
    def milliseconds(self):
        return 1000 * self.added_seconds / ((self.many - self.few) * self.frames)

    def bettered_by(self, short, long):
        """Each run by itself: the least difference would be that of a disturbed short run."""
        seconds = attrgetter("seconds")
        return self._replace(
            short=min(self.short, short, key=seconds), long=min(self.long, long, key=seconds)
        )


class ProcessTimer:
    """Runs a program on few and on many repeats of an input, so that the difference is about `seconds`.

    A longer clip may get more decoders, and the time to make those counts against skysift. If a case is
    timed again, the fastest runs so far count.
    """

    def __init__(self, skysift, backend, seconds):
        self.skysift, self.backend, self.seconds = skysift, backend, seconds
        self.timings = {}

    def figure(self, workload, spec, sample):
        def time(name, program, guess):
            case = workload.name, spec.name, name
            if earlier := self.timings.get(case):
                runs = (self.run(program, spec, sample, count) for count in (earlier.few, earlier.many))
                self.timings[case] = earlier.bettered_by(*runs)
            else:
                self.timings[case] = self.first_timing(program, spec, sample, guess)
            return self.timings[case]

        with CardMemory() if self.backend == "cuda" else nullcontext() as card:
            guesses = SLOW_GUESS if workload.writes_pictures else DECODING_GUESS
            ours = time("skysift", partial(self.run_ours, workload), guesses[self.backend])
        notes = {
            "frames": ours.long_frames,
            "fps with start-up": ours.long_frames / ours.long.seconds,
            "MiB resident": ours.long.resident_mib,
        }
        if card:
            notes["MiB on the card"] = card.peak

        rate = 1000 * spec.pixels / ours.milliseconds
        is_spread = self.backend == "cuda" and not workload.writes_pictures and spec.files == 1

        def time_all(programs, guess):
            timings = {name: time(name, program, guess) for name, program in programs.items()}
            return {name: timing.milliseconds for name, timing in timings.items() if timing}

        others = time_all(workload.peers, rate / 2), time_all(workload.limits, rate / (4 if is_spread else 1))
        return Figure(self.backend, workload.name, spec.name, ours.milliseconds, *others, notes)

    def start_up(self, workload, spec, sample, runs=5):
        """The input as it is, from the command to the exit."""
        seconds = [self.run(partial(self.run_ours, workload), spec, sample, 1).seconds for _ in range(runs)]
        notes = {
            "frames": spec.frames,
            "seconds": statistics.median(seconds),
            "seconds at most": max(seconds),
        }
        milliseconds = 1000 * notes["seconds"] / spec.frames
        return Figure(
            self.backend,
            "start-up/" + workload.name,
            spec.name,
            milliseconds,
            notes=notes,
            goes_by_pixels=False,
        )

    def first_timing(self, program, spec, sample, guess):
        """`guess` is in pixels a second. Returns None if the program has no such work."""
        frames = spec.frames * spec.files
        most = HEAP_FILES if spec.is_heap else math.inf
        rate = min(guess / spec.pixels, MOST_FRAMES_GUESS)
        count = max(2, math.ceil(LONGER * self.seconds * rate / frames / (LONGER - 1)))
        while True:
            count = min(count, most)
            few = max(1, count // LONGER)
            if (short := self.run(program, spec, sample, few)) is None:
                return None
            timing = Timing(short, self.run(program, spec, sample, count), few, count, frames)
            added = timing.added_seconds
            if added > self.seconds / 2 or count == most:
                return timing
            count = math.ceil(count * self.seconds / max(added, self.seconds / 8))

    def run(self, program, spec, sample, count):
        with tempfile.TemporaryDirectory() as name:
            out = Path(name) / "out"
            out.mkdir()
            files = lay_out(spec, sample, count, Path(name) / "in")
            return program(Job(self.backend, spec, files, spec.frames * spec.files * count, out))

    def run_ours(self, workload, job):
        graph, *options = workload.arguments(job.spec, job.out.parent)
        command = [self.skysift, "run", graph, job.files[0].parent, *options]
        run = run_together([*command, "--out", job.out, "--backend", job.backend], *workload.companions())
        counts = re.findall(r"sources? complete: ([\d,]+) frame|The client took (\d+)", run.log)
        done = [int("".join(count).replace(",", "")) for count in counts]
        if done != [job.frames] * (1 + len(workload.companions())):
            raise FailedError(f"{job.frames} frames were expected:\n{run.log[-1000:]}")
        return run
