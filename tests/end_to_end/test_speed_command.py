"""The benchmark command works. Its times are not judged here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2

from media import texture

ROOT = Path(__file__).resolve().parents[2]
CASES = ["features/python", "depth/video", "stage/rectify_gray"]


def measure(skysift_bin, tmp_path, cases, *options):
    """Returns the report, and every figure that was stored."""
    cv2.imwrite(str(tmp_path / "photo.png"), texture(400, 300, 1))
    command = [sys.executable, ROOT / "tests/benchmarks/speed", tmp_path / "photo.png", "--seconds", "0.1"]
    command += ["--programs", skysift_bin.parent, "--folder", tmp_path]
    command += [f"--only=cpu/{case}/320x240" for case in cases] + list(options)
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python/src")}
    report = subprocess.check_output(command, env=environment, text=True)
    return report, [json.loads(line) for line in (tmp_path / "figures.jsonl").read_text().splitlines()]


def test_the_chosen_cases_are_measured_and_reported(skysift_bin, tmp_path):
    report, figures = measure(skysift_bin, tmp_path, CASES)
    assert [figure["work"] for figure in figures] == CASES
    assert [list(figure["limits"]) for figure in figures] == [["decoding alone"], [], ["copy"]]
    assert all(figure["milliseconds"] > 0 for figure in figures)
    assert "| features/python | 320x240 |" in report
    assert "| rectify_gray |" in report


def test_later_rounds_run_the_same_jobs_and_keep_the_fastest(skysift_bin, tmp_path):
    cases = ["frame/video", "flow/video"]
    _, figures = measure(skysift_bin, tmp_path, cases, "--rounds=3")
    assert [figure["work"] for figure in figures] == cases * 3
    assert [list(figure["limits"]) for figure in figures] == [["FFmpeg"], []] * 3
    for case in cases:
        notes = [figure["notes"] for figure in figures if figure["work"] == case]
        assert len({each["frames"] for each in notes}) == 1
        rates = [each["fps with start-up"] for each in notes]
        assert rates == sorted(rates)
