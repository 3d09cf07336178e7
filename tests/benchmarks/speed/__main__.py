"""Times every stage, and every shipped graph through each interface, beside its peers.

    python tests/benchmarks/speed AERIAL_PHOTO [--only PATTERN]...

A case is named BACKEND/stage/LABEL/INPUT, BACKEND/GRAPH/INTERFACE/INPUT or BACKEND/start-up/..., and runs
if a pattern matches its whole name. The inputs and the figures are kept in the folder, and the report covers
all figures there. The exit status is 1 if a case failed.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import figures
import report
from inputs import INPUTS, Input, render
from process_times import ProcessTimer
from processes import FailedError
from stage_times import labels_of, time_stages
from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parents[3]


class Case(NamedTuple):
    spec: Input
    measure: Callable[[], list[figures.Figure]]
    rounds: int = 1  # Stages and start-up are repeated within one.


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("photo", type=Path, help="the inputs are flights over it; about 4,000 pixels wide")
    add("--only", action="append", metavar="PATTERN", help="a regular expression; by default, all cases run")
    add("--seconds", type=float, default=5, help="for each whole process, after start-up; by default 5")
    add(
        "--rounds",
        type=int,
        default=1,
        choices=range(1, 10),
        metavar="N",
        help="time the rates of whole processes N times; the fastest runs count",
    )
    add("--alone", action="store_true", help="time whole processes without their peers")
    add("--peer", action="append", default=[], metavar="PROGRAM", help="times stages of a GPU peer")
    add(
        "--programs",
        type=Path,
        default=ROOT / "build/bin",
        help="the folder of skysift and skysift_benchmarks",
    )
    add("--folder", type=Path, default=ROOT / "build/speed", help="by default build/speed")
    add("--chart", type=Path, metavar="FILE", help="draw the lead over the peers; needs matplotlib")
    return parser.parse_args()


def backends_of(skysift):
    has_no_gpu = re.search(r"^GPU +none", subprocess.check_output([skysift, "info"], text=True), re.MULTILINE)
    return ["cpu"] if has_no_gpu else ["cuda", "cpu"]


def cases_of(arguments, backend, sample_of):
    """Yields each chosen case."""

    def is_chosen(spec, work):
        return any(re.fullmatch(only, f"{backend}/{work}/{spec.name}") for only in arguments.only or [".*"])

    def in_a_list(measure, workload, spec):
        return lambda: [measure(workload, spec, sample_of(spec))]

    timer = ProcessTimer(arguments.programs / "skysift", backend, arguments.seconds)
    for workload in [each.alone() for each in WORKLOADS] if arguments.alone else WORKLOADS:
        if is_chosen(INPUTS[0], "start-up/" + workload.name):
            yield Case(INPUTS[0], in_a_list(timer.start_up, workload, INPUTS[0]))
        for spec in INPUTS:
            if is_chosen(spec, workload.name) and (workload.takes_photos or not spec.is_photo):
                yield Case(spec, in_a_list(timer.figure, workload, spec), arguments.rounds)

    benchmarks = arguments.programs / "skysift_benchmarks"
    every_label = labels_of(benchmarks, backend, sample_of(INPUTS[0]))
    for spec in INPUTS:
        labels = [label for label in every_label if is_chosen(spec, "stage/" + label)]
        if labels and spec.differs_for_stages:
            measure = partial(time_stages, benchmarks, backend, spec, sample_of, labels, arguments.peer)
            yield Case(spec, measure)


def main():
    arguments = parse_arguments()
    photo = cv2.imread(str(arguments.photo))
    if photo is None:
        sys.exit(f"{arguments.photo} is not a picture")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    sample_of = partial(render, photo=photo, folder=arguments.folder)
    backends = backends_of(arguments.programs / "skysift")
    cases = [case for backend in backends for case in cases_of(arguments, backend, sample_of)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sample_of, {spec.sample_name: spec for spec, *_ in cases}.values()))

    store, status = arguments.folder / "figures.jsonl", 0
    turns = [case for done in range(arguments.rounds) for case in cases if done < case.rounds]
    for spec, measure, _ in turns:
        try:
            for figure in measure():
                figures.append(figure, store)
                print(f"{figure.name}: {figure.milliseconds:.4g} ms a frame", file=sys.stderr)
        except FailedError as error:
            print(f"{spec.name}: {error}", file=sys.stderr)
            status = 1

    print(report.markdown(figures.load(store)), end="")
    if arguments.chart:
        import chart

        chart.draw(figures.load(store), arguments.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
