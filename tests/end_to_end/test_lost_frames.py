"""Earlier results outlast a redo that breaks off, or that meets damage which only reading shows."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

from flight_logs import bracket_cue, latitude_of, srt
from folders import SAME_FLIGHT, STATE, digests_in, files_in, large_photo, make_tiny_clips, photo
from media import ffmpeg, packet_middles
from publishing import wait_until
from running import graph_of
from stills import write_files

EVERY_SINK = (
    graph_of("small", small="type: resize, input: gray, width: 16, height: 16")
    + "  pictures: {type: images, input: small}\n"
    + "  film: {type: video, input: small, only: videos}\n"
)
NOISY = f"-vf scale=640:480,noise=alls=60:allf=t -g 5 -movflags +faststart {SAME_FLIGHT}"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_tiny_clips(tmp_path_factory.mktemp("clip"), {"a.mp4": NOISY})["a.mp4"]


@pytest.fixture
def run(run_checked):
    def run(*arguments, graph=EVERY_SINK, status=0):
        return run_checked(graph, *arguments, status=status)

    return run


def spoilt(whole, *shares):
    """With zeros at these shares of its length, away from the samples at its start, middle and end."""
    data, length = bytearray(whole), len(whole) // 12
    for share in shares:
        start = int(share * len(whole))
        data[start : start + length] = bytes(length)
    return bytes(data)


def results_in(out):
    return {name: digest for name, digest in digests_in(out).items() if not name.startswith("set-aside/")}


def shelters_in(out):
    return [digests_in(shelter) for shelter in sorted(out.glob("set-aside/*"))]


def test_each_new_loss_in_a_video_is_kept_once_and_a_repair_keeps_nothing(run, clip, tmp_path):
    card = write_files(tmp_path / "card", {"a.mp4": clip})
    out = run(card).out
    whole = results_in(out)
    write_files(card, {"a.mp4": spoilt(clip, 0.2)})
    assert "is kept under" in run(card, status=1).log
    damaged = results_in(out)
    assert shelters_in(out) == [whole]

    run(card, "--force", status=1)
    assert (shelters_in(out), results_in(out)) == ([whole], damaged)

    write_files(card, {"a.mp4": spoilt(clip, 0.2, 0.7)})
    run(card, status=1)
    assert shelters_in(out) == [whole, damaged]

    for data, status in [(spoilt(clip, 0.7), 1), (clip, 0)]:
        write_files(card, {"a.mp4": data})
        run(card, status=status)
    assert (shelters_in(out), results_in(out)) == ([whole, damaged], whole)


def test_a_video_that_rots_unseen_loses_no_graphs_results(run, clip, tmp_path):
    graphs = [graph_of("gray"), "sinks:\n  pictures: {type: images, input: frame, format: jpeg}\n"]
    video = write_files(tmp_path / "card", {"a.mp4": clip}) / "a.mp4"
    for graph in graphs:
        out = run(video, graph=graph).out
    before, times = digests_in(out), video.stat()
    video.write_bytes(spoilt(clip, 0.2))
    os.utime(video, ns=(times.st_atime_ns, times.st_mtime_ns))
    for graph in graphs:
        run(video, "--force", graph=graph, status=1)
    assert shelters_in(out) == [before]


def test_a_video_that_is_copied_bit_by_bit_sets_nothing_aside(run, clip, tmp_path):
    for tenths in (3, 4, 7, 10):
        card = write_files(tmp_path / "card", {"a.mp4": clip[: len(clip) * tenths // 10]})
        assert shelters_in(run(card, status=int(tenths < 10)).out) == []


def test_a_growing_video_with_reordered_frames_at_uneven_times_sets_nothing_aside(run, tmp_path):
    uneven = r"select=not(eq(mod(n\,7)\,2)+eq(mod(n\,5)\,3))"
    coding = "-fps_mode vfr -c:v libx264 -bf 3 -b_strategy 0 -movflags +faststart"
    video = tmp_path / "whole.mp4"
    ffmpeg(f"-f lavfi -i testsrc2=s=160x128:r=30:d=3 -vf {uneven} {coding} {SAME_FLIGHT}", video)
    whole = video.read_bytes()
    for length in packet_middles(video)[30:50]:
        card = write_files(tmp_path / "card", {"a.mp4": whole[:length]})
        assert shelters_in(run(card, graph=graph_of("gray"), status=1).out) == []


def test_frames_that_go_missing_unnoticed_are_kept(run, tmp_path):
    def with_frames(choice, quality):
        options = f"-vf select={choice} -fps_mode vfr -crf {quality} {SAME_FLIGHT}"
        return write_files(tmp_path / "card", make_tiny_clips(tmp_path / str(quality), {"a.mkv": options}))

    for folder in ("40", "5"):
        (tmp_path / folder).mkdir()
    out = run(with_frames("1", 40)).out
    before = digests_in(out)
    run(with_frames("n-10", 5))
    assert shelters_in(out) == [before]


def test_a_sink_that_fails_leaves_the_others_results_guarded(run, clip, tmp_path):
    card = write_files(tmp_path / "card", {"a.mp4": clip})
    (obstacle := tmp_path / "out/a.mp4.film.mp4").mkdir(parents=True)
    out = run(card, status=1).out
    before = digests_in(out)
    write_files(card, {"a.mp4": spoilt(clip, 0.2)})
    for _ in range(2):
        run(card, status=1)
    obstacle.rmdir()
    run(card, status=1)
    assert shelters_in(out) == [before]


@pytest.mark.parametrize("was_damaged", [False, True])
def test_results_of_which_the_state_has_no_reading_are_kept(run, clip, tmp_path, was_damaged):
    card = write_files(tmp_path / "card", {"a.mp4": spoilt(clip, 0.7) if was_damaged else clip})
    out = run(card, status=int(was_damaged)).out
    before = digests_in(out)
    with closing(sqlite3.connect(out / STATE / "stored.db")) as state:
        state.execute("DROP TABLE readings")
    write_files(card, {"a.mp4": spoilt(clip, 0.2)})
    run(card, status=1)
    assert shelters_in(out) == [before]


def test_the_same_loss_again_takes_no_more_room(run, clip, tmp_path):
    for data, status in [(clip, 0), (spoilt(clip, 0.2), 1)] * 2:
        out = run(write_files(tmp_path / "card", {"a.mp4": data}), status=status).out
    assert (out / "set-aside/1/a.mp4.msgpack").samefile(out / "set-aside/2/a.mp4.msgpack")


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_telemetry_outlasts_a_spoilt_sidecar(run, clip, tmp_path, is_cut_short):
    card = write_files(tmp_path / "card", {"a.mp4": clip[:-1000] if is_cut_short else clip})
    (card / "a.srt").write_text(srt((bracket_cue(latitude_of(frame)) for frame in range(30)), 1 / 25))
    out = run(card, status=int(is_cut_short)).out
    before = digests_in(out)
    (card / "a.srt").write_bytes(bytes(5000))
    run(card, status=1)
    assert shelters_in(out) == [before]


def test_a_mended_still_makes_up_for_no_other(run, tmp_path):
    first, second = large_photo(1), large_photo(2)
    folder = write_files(tmp_path / "photos", {"1.jpg": spoilt(first, 0.6), "2.jpg": second})
    out = run(folder, status=1).out
    before = digests_in(out)
    write_files(folder, {"1.jpg": first, "2.jpg": spoilt(second, 0.6)})
    run(folder, status=1)
    assert shelters_in(out) == [before]


def test_stills_that_a_folder_had_before_it_grew_count(run, tmp_path):
    first = large_photo(1)
    folder = write_files(tmp_path / "photos", {"1.jpg": first})
    run(folder)
    write_files(folder, {"2.jpg": photo(2)})
    grown = run(folder)
    assert "adding to the results" in grown.log
    before = digests_in(grown.out)
    write_files(folder, {"1.jpg": spoilt(first, 0.6)})
    run(folder, status=1)
    assert shelters_in(grown.out) == [before]


def test_results_that_are_gone_leave_nothing_to_keep(run, clip, tmp_path):
    card = write_files(tmp_path / "card", {"a.mp4": clip})
    out = run(card).out
    for name in files_in(out):
        if not name.endswith(".skysift-images"):
            (out / name).unlink()
    write_files(card, {"a.mp4": spoilt(clip, 0.2)})
    assert shelters_in(run(card, status=1).out) == []


def test_results_that_cannot_be_kept_are_not_replaced(run, clip, tmp_path):
    card = write_files(tmp_path / "card", {"a.mp4": clip})
    out = run(card).out
    whole = digests_in(out)
    (out / "set-aside").write_text("")
    before = digests_in(out)
    write_files(card, {"a.mp4": spoilt(clip, 0.2)})
    assert "set-aside" in run(card, status=1).errors_about("a.mp4")[-1]
    assert digests_in(out) == before
    (out / "set-aside").unlink()
    run(card, status=1)
    assert shelters_in(out) == [whole]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_images_outlast_a_redo_that_is_interrupted(launch, clip, tmp_path, ending):
    card = write_files(tmp_path / "card", {"a.mp4": clip})
    ffmpeg("-stream_loop 199 -i", card / "a.mp4", "-c copy", video := tmp_path / "long.mp4")
    sinks = ["pictures: {type: images, input: frame}"]
    assert launch.run(sinks, video, "--end", "0.1").finish() == 0
    before = digests_in(launch.out / "long.mp4.pictures.images")

    process = launch.run(sinks, video)
    wait_until(lambda: any(launch.out.glob(".long.mp4*/frame/0*.png")), "new images")
    process.popen.send_signal(ending)
    assert process.finish() != 0
    assert digests_in(launch.out / "long.mp4.pictures.images") == before
    assert any(launch.out.glob(".long.mp4*")) == (ending == signal.SIGKILL)

    assert launch.run(sinks, video, "--end", "0.1").finish() == 0
    assert not any(launch.out.glob(".long.mp4*"))
