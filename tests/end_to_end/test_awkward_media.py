"""One clip in 52 awkward and broken forms, each against the outcome that their manifest expects."""

import csv
import subprocess

import cv2
import numpy as np
import pytest

from clips import provide
from media import ROOT, texture
from running import GRAY_AND_COLOR

SCRIPT = ROOT.parent / "shared/tools/make_awkward_media.sh"
FORMS = 52


def make_awkward(folder):
    photo = folder.parent / "photo.png"
    cv2.imwrite(str(photo), cv2.GaussianBlur(texture(640, 480), (0, 0), 2))
    subprocess.run(["bash", SCRIPT, photo, folder / "awkward"], check=True)


@pytest.fixture(scope="module")
def folder(store):
    if SCRIPT.is_file():
        return provide(store, make_awkward, __file__, SCRIPT) / "awkward"
    kept = sorted(store.glob("*/awkward"))
    if not kept:
        pytest.skip(f"{SCRIPT} is missing, and SKYSIFT_TEST_MEDIA holds none of its files")
    return kept[0]


@pytest.fixture(scope="module")
def forms(folder):
    """The manifest's rows, by what is expected of them."""
    with (folder / "manifest.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(rows) == FORMS
    kinds = {kind: [row for row in rows if row["expect"] == kind] for kind in {row["expect"] for row in rows}}
    assert kinds.keys() == {"same", "frames", "partial", "refuse", "ignore"}
    return kinds


@pytest.fixture(scope="module")
def outcome(program, folder, backend):
    return program.run(GRAY_AND_COLOR, folder, backend=backend)


@pytest.fixture(scope="module")
def clean(folder):
    """OpenCV's reading of the clip that the others are compared with."""
    video = cv2.VideoCapture(str(folder / "clean.mp4"))
    return [video.read()[1][..., ::-1] for _ in range(30)]


def distance(picture, expected):
    return np.abs(picture.astype(np.int16) - expected).mean()


def test_whole_forms_give_all_their_frames(outcome, forms):
    for row in forms["same"] + forms["frames"]:
        recording = outcome.recording(row["file"])
        messages = recording.messages["frame"]
        found = (recording.status, len(messages), messages[0].width, messages[0].height)
        assert found == ("complete", int(row["frames"]), int(row["width"]), int(row["height"])), row
        times = [message.time for message in messages]
        assert times[0] == 0 and times == sorted(set(times)) and times[-1] < 3, row
        assert not outcome.errors_about(row["file"])


def test_forms_of_the_same_picture_show_it(outcome, forms, clean):
    for row in forms["same"]:
        images = outcome.recording(row["file"]).images("frame")
        assert max(map(distance, images, clean)) < 3, row


def test_damaged_forms_say_so_and_give_only_right_frames(outcome, forms, clean):
    for row in forms["partial"]:
        recording = outcome.recording(row["file"])
        assert recording.status == "damaged" and outcome.errors_about(row["file"]), row
        assert 10 <= len(recording.messages["frame"]) <= int(row["frames"]), row
        for message in recording.messages["frame"]:
            assert distance(message["image"], clean[round(message.time * 25)]) < 3, row


def test_the_rest_is_refused_with_a_cause_or_passed_over(outcome, forms):
    assert outcome.status == 1
    assert outcome.sources() == sorted(
        row["file"] for kind in ("same", "frames", "partial") for row in forms[kind]
    )
    for row in forms["refuse"]:
        assert len(outcome.errors_about(row["file"])) == 1, row
    for row in forms["ignore"]:
        assert row["file"] not in outcome.log
