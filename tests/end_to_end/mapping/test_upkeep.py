"""A map stays right as inputs come, change and go, and what users did to it is kept."""

import re
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from folders import digests_in, sources_run
from media import ffmpeg, texture
from preloading import preload
from scenes import FEW_FEATURES, HILLS, ROW, pictures_in, sink_options
from stills import encode
from surveys import (
    Database,
    position_of,
    take_photos,
    with_position,
)


def test_clips_that_come_later_and_in_another_order_give_the_same_bytes(survey, card, mapped, backend):
    survey(card / "out.mp4", backend=backend)
    outcome = survey(card / "back.mp4", backend=backend)
    assert digests_in(outcome.out) == digests_in(mapped)


@pytest.mark.parametrize(
    ("moment", "how"),
    [("Back end", signal.SIGINT), (": complete", signal.SIGKILL), ("matching", signal.SIGKILL)],
)
def test_an_interrupted_run_resumes(launch, survey, card, mapped, moment, how):
    process = launch.skysift("run", "mapping", card, *FEW_FEATURES, "--out", launch.out, "--backend", "cpu")
    process.await_log(moment)
    process.popen.send_signal(how)
    process.finish()
    assert digests_in(survey(card).out) == digests_in(mapped)


def test_processes_share_an_output_folder(launch, card, mapped):
    options = [*FEW_FEATURES, "--out", launch.out, "--backend", "cpu"]
    processes = [launch.skysift("run", "mapping", clip, *options) for clip in card.glob("*.mp4")]
    assert [process.finish() for process in processes] == [0, 0], processes[0].log
    assert digests_in(launch.out) == digests_in(mapped)


def test_a_watched_folder_keeps_the_database_up_to_date(launch, card, mapped, tmp_path):
    inbox = tmp_path / "inbox"
    take_photos(inbox / "trial", HILLS, ROW[:2])
    watch = ["--watch", "--settle", "0.1", "--out", launch.out, "--backend", "cpu"]
    process = launch.skysift("run", "mapping", inbox, *FEW_FEATURES, *watch)
    process.await_log("wrote .* with 2 keyframes")
    shutil.rmtree(inbox / "trial")
    shutil.rmtree(launch.out)
    # Whole, and the sidecars first: a video that is done without its own would be done again later.
    for file in sorted(card.iterdir(), key=lambda file: file.suffix == ".mp4"):
        shutil.copy(file, tmp_path / file.name).rename(inbox / file.name)
    process.await_log(f"wrote .* with {len(Database(mapped).names)} keyframes")
    assert digests_in(launch.out) == digests_in(mapped)
    process.popen.terminate()
    assert process.finish() == 0


def test_a_source_that_is_redone_leaves_nothing_stale(out, survey, card, mapped, tmp_path):
    survey(card, "--end", "1")
    assert pictures_in(out / "set-aside/1/images") == pictures_in(mapped / "images")
    shutil.rmtree(out / "set-aside")
    assert digests_in(out) == digests_in(survey(card, "--end", "1", out=tmp_path / "fresh").out)


def test_deleted_results_come_back_and_nothing_is_matched_twice(out, survey, card, mapped):
    next((out / "images").glob("out*")).unlink()
    (out / "database.db").unlink()
    log = survey(card).log
    assert sources_run(log) == ["out.mp4"]
    assert "matching" not in log
    assert digests_in(out) == digests_in(mapped)
    shutil.rmtree(out / ".skysift")
    survey(card)
    assert pictures_in(out / "set-aside/1/images") == pictures_in(mapped / "images")  # Whose, nobody knew.
    shutil.rmtree(out / "set-aside")
    assert digests_in(out) == digests_in(mapped)


def test_deleting_images_takes_them_out_of_the_map(out, survey, card):
    for image in (out / "images").glob("out*"):
        image.unlink()
    survey(card / "back.mp4")
    assert {name.split("+")[0] for name in Database(out).names} == {"back.mp4"}
    assert "out.mp4" not in (out / "geo.txt").read_text()


def test_deleting_all_images_leaves_no_database(out, survey, tmp_path):
    for image in (out / "images").glob("*.jpg"):
        image.unlink()
    ffmpeg("-f lavfi -i color=black:s=320x200:d=1:r=5", tmp_path / "black.mp4")
    assert "black.mp4: it gave no keyframe" in survey(tmp_path / "black.mp4").log
    assert sorted(path.name for path in out.iterdir()) == [".skysift", "images"]


def test_a_clip_that_is_replaced_by_rubbish_leaves_the_map(survey, card, mapped, tmp_path):
    inbox = shutil.copytree(card, tmp_path / "inbox")
    out = survey(inbox).out
    (inbox / "out.mp4").write_bytes(b"rubbish" * 1000)

    assert "moved from the map" in survey(inbox, status=1).log

    alone = survey(card / "back.mp4", out=tmp_path / "alone").out
    assert (out / "database.db").read_bytes() == (alone / "database.db").read_bytes()
    assert (out / "geo.txt").read_text() == (alone / "geo.txt").read_text()
    assert pictures_in(out / "images") == pictures_in(alone / "images")
    assert pictures_in(out / "images") | pictures_in(out / "set-aside/1/images") == pictures_in(
        mapped / "images"
    )

    shutil.copy(card / "out.mp4", inbox)
    survey(inbox)
    assert (out / "database.db").read_bytes() == (mapped / "database.db").read_bytes()


def test_a_copy_of_a_clip_is_mapped_once_and_with_positions(out, survey, card, mapped, tmp_path):
    without_sidecar = shutil.copy(card / "out.mp4", tmp_path / "spare.mp4")
    assert "under another name too" in survey(without_sidecar).log
    assert (out / "database.db").read_bytes() == (mapped / "database.db").read_bytes()
    assert pictures_in(out / "images") == pictures_in(mapped / "images")
    assert sources_run(survey(card, without_sidecar).log) == []


@pytest.mark.parametrize("has_graph_between", [False, True])
def test_the_maps_copy_of_a_photo_outlasts_a_copy_that_broke_off(
    program, survey, tmp_path, has_graph_between
):
    folder = take_photos(tmp_path / "roll", HILLS, ROW)
    out = survey(folder).out
    before, whole = pictures_in(out / "images"), (folder / "1.jpg").read_bytes()
    (folder / "1.jpg").write_bytes(whole[:-1000])
    if has_graph_between:
        program.command("run", "features", folder, "--out", out, "--backend", "cpu")

    assert Database(survey(folder, status=1).out).names == ["roll+0.jpg", "roll+2.jpg", "roll+3.jpg"]
    assert pictures_in(out / "set-aside/1/images") == before

    (folder / "1.jpg").write_bytes(whole)
    survey(folder)
    assert pictures_in(out / "images") == before
    assert not (out / "set-aside/2").exists()


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_the_maps_copy_of_a_photo_outlasts_damage_that_only_reading_shows(survey, tmp_path, is_interrupted):
    folder = take_photos(tmp_path / "roll", HILLS, ROW)
    whole = encode(".jpg", texture(640, 480))  # So large that its start stays the same.
    (folder / "3.jpg").write_bytes(whole)
    out = survey(folder).out
    before = pictures_in(out / "images")
    if is_interrupted:
        (folder / "4.jpg").write_bytes(encode(".jpg", HILLS.photo(ROW[0])[::-1]))
        (obstacle := out / "images/roll+4.jpg").mkdir()
        survey(folder, "--force", status=1)
        obstacle.rmdir()
        assert pictures_in(out / "images") == {}
    (folder / "3.jpg").write_bytes(whole[:-9000] + bytes(2000) + whole[-7000:])

    assert "roll+3.jpg" not in Database(survey(folder, status=1).out).names
    assert pictures_in(out / "set-aside/1/images") == before
    assert not any(out.rglob("*.parked"))


def test_photos_that_are_culled_and_tagged_anew_are_mapped_once(survey, tmp_path):
    folder = take_photos(tmp_path / "roll", HILLS, ROW)
    out = survey(folder).out
    (folder / "1.jpg").unlink()
    (out / "images" / "roll+1.jpg").unlink()
    corrected = (260, 210, 0)
    (folder / "0.jpg").write_bytes(with_position(encode(".jpg", HILLS.photo(ROW[0])), corrected))

    database = Database(survey(folder, "--set", "stages.features.upscale_below=0").out)

    assert database.names == ["roll~2+0.jpg", "roll~2+2.jpg", "roll~2+3.jpg"]
    assert sorted(pictures_in(out / "images")) == database.names
    assert database.old_priors["roll~2+0.jpg"][:2] == pytest.approx(position_of(corrected), abs=1e-6)


def test_a_map_does_not_feed_on_its_own_images(out, survey, mapped):
    assert "among the images of this very map" in survey(out / "images", status=1).log
    assert digests_in(out) == digests_in(mapped)


@pytest.mark.parametrize("name", ["database.db", "images/mine.jpg"])
def test_what_skysift_did_not_make_is_refused(survey, card, tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    with closing(sqlite3.connect(theirs)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE images (name)")
    before = digests_in(tmp_path / "out")
    outcome = survey(card, status=1)
    assert "skysift did not" in outcome.log
    assert digests_in(outcome.out) == before


def test_a_disk_without_room_is_named_and_loses_nothing(out, program, survey, card, mapped):
    options = [*FEW_FEATURES, *sink_options(camera_model="radial"), "--out", out, "--backend", "cpu"]
    result = program.command(
        "run", "mapping", card / "out.mp4", *options, under=["prlimit", "--fsize=200000"]
    )
    assert result.returncode == 1
    assert re.search(r"colmap.*\.db: .*File too large", result.stderr), result.stderr
    assert digests_in(survey(card).out) == digests_in(mapped)


def test_edits_are_kept(out, survey, card, mapped):
    with closing(sqlite3.connect(out / "database.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; UPDATE cameras SET prior_focal_length = 0")
    (out / "geo.txt").write_text("EPSG:32633\n")
    log = survey(card, "--force").log
    assert "kept as" in log
    assert "geo.txt is left as it is" in log
    assert (out / "geo.txt").read_text() == "EPSG:32633\n"
    assert (out / "database.db").read_bytes() == (mapped / "database.db").read_bytes()
    with closing(sqlite3.connect(out / "database.edited-1.db")) as connection:
        assert connection.execute("SELECT max(prior_focal_length) FROM cameras").fetchone() == (0,)


@pytest.mark.parametrize("edit", ["UPDATE images SET prior_tz = prior_tz + 0.01", "DROP TABLE pose_priors"])
def test_edits_of_positions_and_tables_are_kept(out, survey, card, edit):
    with closing(sqlite3.connect(out / "database.db")) as connection:
        connection.executescript(edit)
    edited = (out / "database.db").read_bytes()
    survey(card, *sink_options(camera_model="radial"))
    assert (out / "database.edited-1.db").read_bytes() == edited


def test_a_database_in_use_is_not_replaced(out, survey, card):
    names = Database(out).names
    with closing(sqlite3.connect(out / "database.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; SELECT * FROM images")
        assert "if COLMAP has it open" in survey(card / "out.mp4", "--force", status=1).log
    assert sorted(path.name for path in (out / "images").glob("*.jpg")) == sorted(names)


def test_its_images_are_not_taken_for_inputs(survey, tmp_path):
    take_photos(tmp_path / "photos", HILLS, ROW[:2])
    survey(tmp_path / "photos", out=tmp_path)
    assert sources_run(survey(tmp_path, "--force", out=tmp_path).log) == ["photos"]


def test_the_database_is_not_made_from_the_disks_reserve(program, out, mapped, card, tmp_path):
    six_gigabytes_free = preload("full_disk", tmp_path) | {"FULL_WHILE": str(tmp_path / "never")}

    def run_keeping(gigabytes):
        arguments = [card / "out.mp4", *FEW_FEATURES, "--keep-free", gigabytes, "--out", out]
        return program.command("run", "mapping", *arguments, "--backend", "cpu", env=six_gigabytes_free)

    assert run_keeping("7").returncode == 0  # It is up to date, and needs no room.
    min(out.glob("images/back*")).unlink()
    refused = run_keeping("5.9999")
    assert refused.returncode == 1
    assert re.search(r"database.db: the disk of .* would have less than 5.9999 GB free", refused.stderr)
    assert (out / "database.db").read_bytes() == (mapped / "database.db").read_bytes()
    assert not (out / ".skysift/colmap-draft.db").exists()
    assert "verified pair" in run_keeping("5.9").stderr
