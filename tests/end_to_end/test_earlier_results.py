"""A run replaces only what it makes anew, and takes no results for inputs."""

import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from folders import SAME_FLIGHT, STATE, digests_in, files_in, large_photo, make_tiny_clips, photo, sources_run
from running import GRAY, Recording, graph_of
from stills import write_files

SMALL = graph_of("small", small="type: resize, input: gray, width: 16, height: 12")
PICTURES = "sinks:\n  pictures: {type: images, input: frame}\n  film: {type: video, input: frame}\n"
GRAY_PICTURES = "stages:\n  gray: {type: grayscale, input: frame}\n" + PICTURES.replace("frame", "gray")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    options = {f"{frames}.mp4": f"-frames:v {frames} {SAME_FLIGHT}" for frames in (3, 5)}
    return make_tiny_clips(tmp_path_factory.mktemp("data"), options)


@pytest.fixture
def card(data, tmp_path):
    return write_files(tmp_path / "card", {"day/a.mp4": data["5.mp4"]})


@pytest.fixture
def run(run_checked):
    return run_checked


def kept_in(out):
    return digests_in(out / "set-aside/1")


def results_in(out):
    return {name: digest for name, digest in digests_in(out).items() if "/." not in name}


@pytest.mark.parametrize(
    ("first", "second", "is_kept"),
    [
        ([GRAY], [SMALL], True),
        ([GRAY], [SMALL, "--force"], True),
        ([SMALL, "--record", "gray"], [SMALL], True),
        ([SMALL], [SMALL, "--end", "0.1"], True),
        ([SMALL, "--start", "0.1"], [SMALL, "--end", "0.1"], True),
        ([PICTURES], [GRAY_PICTURES], True),
        ([SMALL], [SMALL, "--force"], False),
        ([SMALL], [SMALL, "--set", "stages.small.width=20"], False),
        ([SMALL], [SMALL, "--record", "gray"], False),
        ([SMALL, "--end", "0.1"], [SMALL], False),
    ],
)
def test_what_a_run_does_not_make_again_is_kept(run, card, tmp_path, first, second, is_kept):
    out = run(*first, card).out
    before = digests_in(out)
    log = run(*second, card).log

    assert kept_in(out) == (before if is_kept else {})
    assert ("is kept under" in log) == is_kept
    shutil.rmtree(out / "set-aside", ignore_errors=True)
    fresh = run(*second, card, out=tmp_path / "fresh").out
    assert results_in(out) == results_in(fresh)


def test_a_graph_between_two_others_hides_nothing_and_no_copy_replaces_another(run, card):
    out = run(GRAY, card).out
    for graph in (PICTURES, SMALL, GRAY):
        run(graph, card)
    kept = [Recording(out / f"set-aside/{number}/day/a.mp4.msgpack") for number in (1, 2)]
    assert [list(recording.ends) for recording in kept] == [["gray"], ["small"]]


def test_graphs_with_other_sinks_share_a_folder_and_each_sees_a_change(run, card, data):
    write_files(card, {"day/a.mp4": data["3.mp4"]})

    def done(*graphs):
        return [len(sources_run(run(graph, card).log)) for graph in graphs]

    assert done(SMALL, PICTURES, SMALL, PICTURES) == [1, 1, 0, 0]
    write_files(card, {"day/a.mp4": data["5.mp4"]})
    assert done(SMALL, PICTURES, SMALL, PICTURES) == [1, 1, 0, 0]
    both = SMALL.replace("width: 16", "width: 20") + PICTURES.removeprefix("sinks:\n")
    assert done(both, SMALL, both, both) == [1, 1, 1, 0]


@pytest.mark.parametrize("sort", ["videos", "stills"])
def test_a_sink_for_one_sort_of_source_has_no_other_done_again(run, card, sort):
    write_files(card, {"1.jpg": photo(1)})
    graph = SMALL + f"  pictures: {{type: images, input: frame, only: {sort}}}\n"
    out = run(graph, card).out
    assert sources_run(run(graph, card).log) == []
    next(out.rglob("*.png")).unlink()
    assert sources_run(run(graph, card).log) == ["day/a.mp4" if sort == "videos" else "card"]


def test_without_the_state_a_namesake_replaces_nothing(run, card, data):
    out = run(SMALL, card).out
    before = digests_in(out)
    shutil.rmtree(out / STATE)
    write_files(card, {"day/a.mp4": data["3.mp4"]})
    assert run(SMALL, card).recording("day/a.mp4").ends["small"].frames == 3
    assert kept_in(out) == before


def test_the_results_of_a_video_outlast_its_trimming(run, card, data):
    out = run(SMALL, card).out
    before = digests_in(out)
    write_files(card, {"day/a.mp4": data["3.mp4"]})
    assert run(SMALL, card).recording("day/a.mp4").ends["small"].frames == 3
    assert kept_in(out) == before


@pytest.mark.parametrize("is_full_size", [False, True])
def test_the_results_of_a_video_outlast_a_copy_that_broke_off(run, card, tmp_path, is_full_size):
    whole = make_tiny_clips(tmp_path, {"a.mp4": f"-g 1 -movflags +faststart {SAME_FLIGHT}"})["a.mp4"]
    write_files(card, {"day/a.mp4": whole})
    out = run(SMALL, card).out
    before = digests_in(out)
    for length in (20, len(whole) * 2 // 3):
        write_files(card, {"day/a.mp4": whole[:length].ljust(len(whole) * is_full_size, b"\0")})
        run(SMALL, card, status=1)
    assert Recording(out / "day/a.mp4.msgpack").ends["small"].status == "damaged"
    assert kept_in(out) == before


@pytest.mark.parametrize("is_full_size", [False, True])
@pytest.mark.parametrize("place", ["alone", "folder", "growing folder"])
def test_the_results_of_a_still_outlast_a_copy_that_broke_off(run, tmp_path, place, is_full_size):
    whole, graph = large_photo(1), SMALL + PICTURES.removeprefix("sinks:\n")
    folder = write_files(tmp_path / "photos", {"1.jpg": whole, "2.jpg": photo(2)})
    source = folder / "1.jpg" if place == "alone" else folder
    out = run(graph, source).out
    before = digests_in(out)
    write_files(folder, {"1.jpg": whole[: len(whole) // 2].ljust(len(whole) * is_full_size, b"\0")})
    if place == "growing folder":
        write_files(folder, {"3.jpg": large_photo(3)})
    run(graph, source, status=1)
    assert kept_in(out) == before


def write_with_hole(path, whole):
    """As a copy in several streams leaves it. The start, the middle and the end are there."""
    with path.open("wb") as file:
        file.write(whole[: len(whole) // 4])
        file.seek(len(whole) * 2 // 5)
        file.write(whole[file.tell() :])


@pytest.mark.parametrize("place", ["alone", "folder"])
def test_the_results_of_a_still_outlast_a_hole_in_it(run, tmp_path, place):
    whole = large_photo(1)
    folder = write_files(tmp_path / "photos", {"1.jpg": whole, "2.jpg": photo(2)})
    source = folder / "1.jpg" if place == "alone" else folder
    out = run(SMALL, source).out
    before = digests_in(out)
    write_with_hole(folder / "1.jpg", whole)
    run(SMALL, source, status=1)
    assert kept_in(out) == before


def test_the_results_of_a_video_outlast_a_hole_in_it_but_not_a_whole_copy(run, tmp_path):
    options = f"-vf scale=640:480,noise=alls=60:allf=t -g 1 -movflags +faststart {SAME_FLIGHT}"
    whole = make_tiny_clips(tmp_path, {"a.mp4": options})["a.mp4"]
    card = write_files(tmp_path / "card", {"a.mp4": whole})
    out = run(SMALL, card).out
    before = digests_in(out)
    write_files(card, {"a.mp4": whole})
    assert sources_run(run(SMALL, card).log) == ["a.mp4"]
    assert not (out / "set-aside").exists()
    write_with_hole(card / "a.mp4", whole)
    run(SMALL, card, status=1)
    assert kept_in(out) == before


@pytest.mark.parametrize("is_full_size", [False, True])
@pytest.mark.parametrize("place", ["alone", "folder", "growing folder"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_the_results_of_a_pair_outlast_a_copy_that_broke_off(run, tmp_path, side, place, is_full_size):
    photos = {"left/1.jpg": large_photo(1), "right/1.jpg": large_photo(2)}
    rig = write_files(tmp_path / "rig", photos)
    pair = ["--pair", *(rig / each / ("1.jpg" if place == "alone" else "") for each in ("left", "right"))]
    out = run(SMALL, *pair).out
    before = digests_in(out)
    whole = photos[f"{side}/1.jpg"]
    write_files(rig, {f"{side}/1.jpg": whole[: len(whole) // 2].ljust(len(whole) * is_full_size, b"\0")})
    if place == "growing folder":
        write_files(rig, {"left/2.jpg": large_photo(3), "right/2.jpg": large_photo(4)})
    run(SMALL, *pair, status=1)
    assert kept_in(out) == before


def test_a_pair_that_loses_nothing_sets_nothing_aside(run, tmp_path):
    rig = write_files(tmp_path / "rig", {"left/1.jpg": large_photo(1), "right/1.jpg": large_photo(2)})
    pair = ["--pair", rig / "left", rig / "right"]
    out = run(SMALL, *pair).out
    for files, status in [
        ({"right/1.jpg": large_photo(2)}, 0),
        ({"left/2.jpg": large_photo(3), "right/2.jpg": large_photo(4)[:50_000]}, 1),
        ({"right/2.jpg": large_photo(4)}, 0),
    ]:
        write_files(rig, files)
        assert sources_run(run(SMALL, *pair, status=status).log) == ["left"]
        assert not (out / "set-aside").exists()


@pytest.mark.parametrize("side", ["left.ts", "right.ts"])
def test_a_pair_of_videos_with_a_growing_side_sets_nothing_aside(run, tmp_path, side):
    clips = make_tiny_clips(
        tmp_path, {f"{count}.ts": f"-g 1 -frames:v {count} {SAME_FLIGHT}" for count in (5, 9, 12)}
    )
    for clip in clips.values():
        rig = write_files(
            tmp_path / "rig", {"left.ts": clips["12.ts"], "right.ts": clips["12.ts"], side: clip}
        )
        outcome = run(SMALL, "--pair", rig / "left.ts", rig / "right.ts", "--offset", "0")
        assert sources_run(outcome.log) == ["left.ts"]
        assert not (outcome.out / "set-aside").exists()


def test_a_skipped_pair_makes_its_right_side_known(run, tmp_path):
    rig = write_files(tmp_path / "rig", {"left/1.jpg": large_photo(1), "right/1.jpg": large_photo(2)})
    pair = ["--pair", rig / "left", rig / "right"]
    out = run(SMALL, *pair).out
    before = digests_in(out)
    with closing(sqlite3.connect(out / STATE / "stored.db")) as state:
        state.execute("DROP TABLE right_sides")
    assert sources_run(run(SMALL, *pair).log) == []
    write_files(rig, {"right/1.jpg": large_photo(2)[:50_000]})
    run(SMALL, *pair, status=1)
    assert kept_in(out) == before


def test_an_end_that_was_always_blank_is_no_loss(run, card, data):
    padded = data["5.mp4"] + (4096).to_bytes(4, "big") + b"free" + bytes(4088)
    for _ in range(2):
        write_files(card, {"day/a.mp4": padded})
        outcome = run(SMALL, card)
        assert sources_run(outcome.log) == ["day/a.mp4"]
        assert not (outcome.out / "set-aside").exists()


def test_an_old_fault_hides_no_new_loss(run, tmp_path):
    whole = large_photo(1)
    folder = write_files(tmp_path / "photos", {"1.jpg": whole, "2.jpg": photo(2)[:300]})
    out = run(SMALL, folder, status=1).out
    before = digests_in(out)
    write_files(folder, {"1.jpg": whole[: len(whole) // 2], "3.jpg": large_photo(3)})
    run(SMALL, folder, status=1)
    assert kept_in(out) == before


def test_a_damaged_folder_that_grows_sets_nothing_aside(run, tmp_path):
    blank_end = large_photo(2)[:50_000] + bytes(50_000)
    folder = write_files(tmp_path / "photos", {"1.jpg": photo(1)[:300], "2.jpg": blank_end})
    for number in (3, 4, 0):
        write_files(folder, {f"{number}.jpg": photo(number)})
        assert not (run(SMALL, folder, status=1).out / "set-aside").exists()


@pytest.mark.parametrize("name", ["0.jpg", "3.jpg"])
@pytest.mark.parametrize("start", [b"", bytes(1000)], ids=["empty", "blank"])
def test_a_still_that_is_hardly_begun_costs_the_others_nothing(run, tmp_path, name, start):
    folder = write_files(tmp_path / "photos", {"1.jpg": photo(1), "2.jpg": photo(2)})
    out = run(SMALL, folder).out
    write_files(folder, {name: start})
    assert run(SMALL, folder, status=1).recording("photos").ends["small"].frames == 2
    assert not (out / "set-aside").exists()
    write_files(folder, {name: photo(3)})
    run(SMALL, folder)
    fresh = run(SMALL, folder, out=tmp_path / "fresh").out
    assert (out / "photos.msgpack").read_bytes() == (fresh / "photos.msgpack").read_bytes()


def test_a_folder_whose_stills_lose_nothing_sets_nothing_aside(run, tmp_path):
    padded = large_photo(5) + bytes(4096)  # As some cameras write them.
    folder = write_files(tmp_path / "photos", {"5.jpg": padded, "6.jpg": photo(6)})
    out = run(SMALL, folder).out
    changes = [
        lambda: os.utime(folder / "5.jpg", (1e9, 1e9)),
        lambda: (folder / "6.jpg").rename(folder / "7.jpg"),
        lambda: write_files(folder, {"4.jpg": photo(4)}),
        lambda: write_files(folder, {"8.jpg": photo(8)}),
    ]
    for change in changes:
        change()
        assert sources_run(run(SMALL, folder).log) == ["photos"]
        assert not (out / "set-aside").exists()


def test_images_that_were_thinned_out_are_kept(run, card):
    out = run(PICTURES, card).out
    next(out.rglob("*.png")).unlink()
    before = digests_in(out)
    run(GRAY_PICTURES, card)
    assert kept_in(out) == before


def test_graphs_that_take_turns_do_not_fill_the_disk(run, card):
    def stored_files():
        return {path.stat().st_ino for path in (out / "set-aside").rglob("*") if path.is_file()}

    turns = []
    for graph in (PICTURES, GRAY_PICTURES, PICTURES):
        out = run(graph, card).out
        turns.append({name: digest for name, digest in digests_in(out).items() if name.startswith("day/")})
    once = stored_files()
    run(GRAY_PICTURES, card)
    run(PICTURES, card)
    assert stored_files() == once
    assert [digests_in(out / f"set-aside/{number}") for number in (1, 2, 3, 4)] == turns[:2] * 2


def test_a_result_of_the_same_size_is_no_copy(run, card):
    out = run(GRAY, card).out
    run(SMALL, card)
    first = out / "set-aside/1/day/a.mp4.msgpack"
    original = first.read_bytes()
    edited = original[:-1] + bytes([original[-1] ^ 1])
    first.write_bytes(edited)
    run(GRAY, card)
    run(SMALL, card)
    assert (first.read_bytes(), (out / "set-aside/3/day/a.mp4.msgpack").read_bytes()) == (edited, original)


def test_results_that_cannot_be_kept_are_not_replaced(run, card):
    out = run(GRAY, card).out
    (out / "set-aside").write_text("")
    before = digests_in(out)
    assert "set-aside" in run(SMALL, card, status=1).errors_about("a.mp4")[0]
    assert digests_in(out) == before
    assert sources_run(run(GRAY, card).log) == []


def test_a_video_that_was_moved_without_its_times_keeps_its_name(run, card, tmp_path):
    out = run(SMALL, card).out
    moved = shutil.copytree(card, tmp_path / "archive", copy_function=shutil.copyfile)
    shutil.rmtree(card)
    assert run(SMALL, moved).sources() == ["day/a.mp4"]
    assert not (out / "set-aside").exists()


@pytest.mark.parametrize("first_out", ["skysift-out", "."])
def test_the_results_of_another_run_are_no_footage(run, card, first_out):
    write_files(card, {"1.jpg": photo(1)})
    run(PICTURES, card, out=card / first_out)
    assert run(SMALL, card).sources() == ["card", "day/a.mp4"]


def test_results_are_taken_if_their_folder_is_given(run, card, tmp_path):
    first = run(GRAY_PICTURES, card, out=tmp_path / "first").out
    run(PICTURES, card, out=first)
    assert "day/a.mp4.film.mp4" in kept_in(first)
    assert run(SMALL, first).sources() == ["day/a.mp4.film.mp4"]


@pytest.mark.parametrize("mask", [0o002, 0o077])
def test_the_umask_alone_decides_who_shares_an_output_folder(program, card, tmp_path, mask):
    usual = os.umask(mask)
    try:
        out = tmp_path / "out"
        program.command("run", "mapping", card, "--record", "motion", "--out", out, "--backend", "cpu")
    finally:
        os.umask(usual)
    assert "database.db" in files_in(out)
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in out.rglob("*") if path.is_file()}
    assert modes == dict.fromkeys(modes, 0o666 & ~mask)
