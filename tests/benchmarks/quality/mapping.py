"""Measures the mapping graph: its models, its time beside COLMAP's, and how that grows with the keyframes."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end/support"))
from surveys import (
    Database,
    Land,
    camera_centres,
    film,
    line,
    made_up_ground,
    rows_of,
    run_mapper,
    take_photos,
)


def timed(label, *command):
    """Prints the command's wall time, CPU time and peak memory, which reads no lower than this script's."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def run_skysift(arguments, source, out, *options):
    timed(
        "skysift",
        arguments.skysift,
        "run",
        "mapping",
        source,
        "--out",
        out,
        "--backend",
        arguments.backend,
        *options,
    )
    database = Database(out)
    print(
        f"  {len(database.names)} keyframes; {len(database.inliers)} of {len(database.tried)} pairs verified"
    )
    return database


def report_models(out, mappers):
    for colmap in mappers:
        models = run_mapper(out, "--Mapper.num_threads", "1", colmap=colmap)
        for model in models:
            points = rows_of(model, "points3D")
            error = np.mean([float(point[7]) for point in points])
            print(
                f"  {colmap}: {len(camera_centres(model))} images, {len(points)} points, {error:.2f} px",
                flush=True,
            )


def photos(arguments, work):
    """A folder of real photos."""
    run_skysift(arguments, arguments.folder, work / "out")
    report_models(work / "out", arguments.mapper)
    if arguments.peer:
        own = work / "peer"
        own.mkdir()
        (own / "images").symlink_to(arguments.folder.resolve())
        database = ["--database_path", own / "database.db"]
        extraction = [*database, "--image_path", own / "images", "--SiftExtraction.use_gpu", "0"]
        timed("COLMAP's extraction", "colmap", "feature_extractor", *extraction)
        timed("COLMAP's matching", "colmap", "exhaustive_matcher", *database, "--SiftMatching.use_gpu", "0")
        report_models(own, ["colmap"])


def video(arguments, work):
    """Two clips without telemetry, over an aerial photo that is draped on hills: a line, a turn, and back."""
    land = Land(
        cv2.resize(cv2.imread(str(arguments.photo)), (2400, 1350), interpolation=cv2.INTER_AREA), (640, 360)
    )
    turn = [(1700, 450 + 200 * share, math.pi * share) for share in np.linspace(0, 1, 25)]
    film(work / "card/1.mp4", land, line((700, 450), (1700, 450), 40) + turn, positions=False)
    film(work / "card/2.mp4", land, line((700, 680), (1600, 680), 36), positions=False)
    run_skysift(arguments, work / "card", work / "out")
    report_models(work / "out", arguments.mapper)


def growth(arguments, work):
    """Square surveys of small photos, with 75 % overlap along a line and 50 % across."""
    view, step = (320, 200), (80, 100)
    for count in arguments.counts:
        across = round(math.sqrt(count))
        land = Land(made_up_ground((step[0] * across + 400, step[1] * (count // across + 1) + 300)), view)
        places = [(200 + step[0] * (n % across), 150 + step[1] * (n // across), 0) for n in range(count)]
        folder = take_photos(work / f"in{count}", land, places, arguments.positions)
        database = run_skysift(
            arguments, folder, work / f"out{count}", "--set", "stages.features.max_keypoints=1024"
        )
        beside = list(zip(database.names, database.names[across:], strict=False))
        joined = sum(pair in database.inliers for pair in beside)
        print(f"  {joined} of {len(beside)} joined to the photo beside them")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skysift")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--mapper", action="append", default=[], help="a colmap program; may be repeated")
    parser.add_argument("--keep", type=Path, help="a new folder for the results")
    cases = parser.add_subparsers(required=True)

    def add_case(function):
        case = cases.add_parser(function.__name__, help=function.__doc__.replace("%", "%%"))
        case.set_defaults(run=function)
        return case

    case = add_case(photos)
    case.add_argument("folder", type=Path)
    case.add_argument("--peer", action="store_true", help="also time COLMAP 3.8's own features and matches")
    add_case(video).add_argument("photo", type=Path)
    case = add_case(growth)
    case.add_argument("counts", type=int, nargs="+")
    case.add_argument("--positions", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.run(arguments, (arguments.keep or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
