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


def test_the_chosen_cases_are_measured_and_reported(skysift_bin, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), texture(400, 300, 1))
    command = [sys.executable, ROOT / "tests/benchmarks/speed", tmp_path / "photo.png", "--seconds", "0.1"]
    command += ["--programs", skysift_bin.parent, "--folder", tmp_path]
    command += [f"--only=cpu/{case}/320x240" for case in CASES]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python/src")}
    report = subprocess.check_output(command, env=environment, text=True)

    figures = [json.loads(line) for line in (tmp_path / "figures.jsonl").read_text().splitlines()]
    assert [figure["work"] for figure in figures] == CASES
    assert [list(figure["limits"]) for figure in figures] == [["decoding alone"], [], ["copy"]]
    assert all(figure["milliseconds"] > 0 for figure in figures)
    assert "| features/python | 320x240 |" in report
    assert "| rectify_gray |" in report
