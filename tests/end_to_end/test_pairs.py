"""Two files, folders or cameras as one source, whose frames lie side by side."""

import itertools
import math
import shutil
import time
from contextlib import ExitStack, closing

import cv2
import numpy as np
import pytest

from clips import provide
from coded_video import coded_frames
from folders import photo, sources_run
from media import H264, ROOT, ffmpeg, make_clips, packet_middles, texture
from publishing import record_sink, unused_endpoint, wait_until
from running import GRAY, GRAY_AND_COLOR, Recording
from scripted_camera import ScriptedCamera
from stills import write_files
from viewer import Viewer

FRAMES, WIDTH = 30, 160
ENCODINGS = {
    "whole.mp4": H264,
    "short.mp4": f"{H264} -frames:v 22",
    "late.mkv": f"{H264} -vf select=gte(n\\,7) -fps_mode passthrough",
    "gaps.mkv": f"{H264} -vf select=mod(n\\,4) -fps_mode passthrough",
    "small.mp4": f"{H264} -s 96x64",
    "mirror.mp4": f"{H264} -vf hflip,vflip",
}


def make_sides(folder):
    make_clips({folder / name: options for name, options in ENCODINGS.items()}, FRAMES, (WIDTH, 128))
    ffmpeg("-i", folder / "mirror.mp4", "-c copy -metadata:s:v rotate=180", folder / "turned.mp4")
    data = bytearray((folder / "whole.mp4").read_bytes())
    middle = packet_middles(folder / "whole.mp4")[10]
    data[middle : middle + 200] = bytes(200)
    (folder / "damaged.mp4").write_bytes(data)
    shutil.copy(folder / "whole.mp4", folder / "twin.mp4")


@pytest.fixture(scope="module")
def sides(store):
    return provide(store, make_sides, __file__)


def shows_one_moment(image):
    """The clips pan, so frames of two moments differ by far more than coding does."""
    left, right = np.hsplit(image.astype(int), 2)
    return np.abs(left - right).mean() < 4


def paired_frames(outcome, source):
    messages = outcome.recording(source).messages["gray"]
    assert all(shows_one_moment(message["image"]) for message in messages)
    return [message.frame for message in messages]


@pytest.mark.parametrize("right", ["twin.mp4", "turned.mp4"])
def test_each_half_is_what_its_side_gives_alone(program, sides, backend, right):
    paths = [sides / "whole.mp4", sides / right]
    alone = program.run(GRAY_AND_COLOR, *paths, backend=backend)
    for graph, stages in ((GRAY, ["gray"]), (GRAY_AND_COLOR, ["gray", "frame"])):
        outcome = program.run(graph, "--pair", *paths, backend=backend)
        assert outcome.status == 0, outcome.log
        for stage in stages:
            halves = [alone.recording(path.name).images(stage) for path in paths]
            assert np.array_equal(
                outcome.recording("whole.mp4").images(stage), np.concatenate(halves, axis=2)
            )


@pytest.mark.parametrize(
    ("right", "arguments", "frames", "unmatched"),
    [
        ("short.mp4", [], range(22), 8),
        ("late.mkv", [], range(7, 30), 7),
        ("gaps.mkv", [], [n for n in range(30) if n % 4], 8),
        ("gaps.mkv", ["--tolerance", "0.1", "--end", "1.1"], [n for n in range(28) if n % 4], 7),
        ("late.mkv", ["--align", "order", "--offset", "0.28"], range(7, 30), 7),
        ("late.mkv", ["--start", "0.48", "--end", "0.8"], range(12, 20), 0),
    ],
)
def test_frames_are_joined_by_time(program, sides, backend, right, arguments, frames, unmatched):
    outcome = program.run(GRAY, "--pair", sides / "whole.mp4", sides / right, *arguments, backend=backend)
    assert outcome.status == 0, outcome.log
    assert paired_frames(outcome, "whole.mp4") == list(frames)
    assert (f"{unmatched} left and 0 right frames had no partner" in outcome.log) == (unmatched > 0)
    assert (f"{unmatched} frames of pairs unmatched" in outcome.log) == (unmatched > 0)


def test_a_damaged_side_costs_only_its_damaged_frames(program, sides, backend):
    outcome = program.run(GRAY, "--pair", sides / "whole.mp4", sides / "damaged.mp4", backend=backend)
    assert outcome.status == 1
    assert outcome.errors_about("damaged.mp4")
    assert paired_frames(outcome, "whole.mp4") == [*range(10), *range(20, 30)]


@pytest.mark.parametrize(
    ("right", "arguments", "cause"),
    [
        ("small.mp4", [], "the left is 160x128 and the right is 96x64"),
        ("twin.mp4", ["--offset", "60"], "none of its frames has a partner"),
        ("whole.mp4", [], "both the left and the right"),
        ("missing.mp4", [], "missing.mp4: No such file"),
        (".", [], "two videos, two stills or two directories"),
    ],
)
def test_a_pair_that_cannot_be_made_fails_alone(program, sides, right, arguments, cause):
    pairs = ["--pair", sides / "whole.mp4", sides / right, "--pair", sides / "short.mp4", sides / "twin.mp4"]
    outcome = program.run(GRAY, *pairs, *arguments)
    assert outcome.status == 1
    assert cause in outcome.log
    assert outcome.sources() == ([] if arguments else ["short.mp4"])


def tags(clock, timecode=None):
    return f"-metadata creation_time=2024-05-01T{clock}Z" + (f" -timecode {timecode}" if timecode else "")


@pytest.mark.parametrize(
    ("left", "right", "advice"),
    [
        (tags("10:00:00"), tags("10:00:02"), "give offset 2.000"),
        (tags("10:00:00", "10:00:00:07"), tags("10:00:00", "10:00:00:00"), "give offset -0.280"),
        (tags("10:00:00", "23:59:59:20"), tags("10:00:00", "00:00:00:02"), "give offset 0.280"),
        (tags("10:00:00", "01:00:00:00"), tags("10:00:02", "01:00:00:00"), "give offset 2.000"),
        (tags("10:00:00") + " -frames:v 22", tags("11:00:00"), "clocks are wrong, give a measured offset"),
        (tags("10:00:00"), tags("10:00:01"), None),
        (tags("10:00:00", "10:00:00:07"), tags("10:00:02", "10:00:00:07"), None),
        (tags("10:00:00"), tags("11:00:00"), None),
    ],
)
def test_videos_that_say_they_were_started_apart_need_an_offset(
    program, sides, tmp_path, left, right, advice
):
    paths = [tmp_path / "left.mp4", tmp_path / "right.mp4"]
    for path, options in zip(paths, (left, right), strict=True):
        ffmpeg("-i", sides / "whole.mp4", f"-c copy {options}", path)
    outcome = program.run(GRAY, "--pair", *paths)
    if advice:
        assert (outcome.status, outcome.sources()) == (1, [])
        assert advice in outcome.log
        outcome = program.run(GRAY, "--pair", *paths, "--offset", "0")
    assert len(paired_frames(outcome, "left.mp4")) == (22 if "-frames" in left else FRAMES)


@pytest.mark.parametrize(
    ("right", "options", "warns"),
    [("short.mp4", [], True), ("short.mp4", ["--offset", "0"], False), ("twin.mp4", [], False)],
)
def test_videos_of_unequal_length_that_name_no_start_get_a_warning(program, sides, right, options, warns):
    outcome = program.run(GRAY, "--pair", sides / "whole.mp4", sides / right, *options)
    assert outcome.status == 0
    assert ("is 0.320 s shorter, and nothing shows that they begin together" in outcome.log) == warns


def test_watched_pairs_wait_for_both_sides_and_follow_them(launch, sides, tmp_path):
    left, right = tmp_path / "left", tmp_path / "right"
    write_files(left, {"1.mp4": (sides / "whole.mp4").read_bytes(), "a1.jpg": photo(1), "a2.jpg": photo(2)})
    arguments = [[record_sink("gray")], "--pair", left, right]
    process = launch.run(*arguments, "--watch", "--settle", "0.05")
    process.await_log("right: waiting: No such file")

    twin = (sides / "twin.mp4").read_bytes()
    write_files(right, {"1.mp4": twin[: len(twin) // 2], "b1.jpg": photo(1)})
    process.await_log("right/1.mp4: waiting up to")
    process.await_log("left: complete, 1 frame")
    write_files(right, {"1.mp4": twin, "b2.jpg": photo(2)})
    process.await_log("1.mp4: complete, 30 frames")
    process.await_log("left: complete, 2 frames")
    process.popen.terminate()

    assert process.finish() == 0
    assert sources_run(process.log) == ["1.mp4", "left", "left"]
    assert all(map(shows_one_moment, Recording(launch.out / "left.msgpack").images("gray")))
    again = launch.run(*arguments)
    assert (again.finish(), sources_run(again.log)) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--pair", "a.mp4", "rtsp://me:Zq8@127.0.0.1:1/a"], "both be paths"),
        (["--pair", "a", "b", "--watch", "--align", "order"], "no order to align by"),
        (["--pair", "a.mp4", "b.mp4", "--pair", "a.mp4", "c.mp4"], "reach the same files"),
        (["a.mp4", "--offset", "1"], "offset is for a pair"),
    ],
)
def test_wrong_pairs_are_usage_errors(program, arguments, cause):
    outcome = program.run(GRAY, *arguments)
    assert outcome.status == 2
    assert cause in outcome.log
    assert "Zq8" not in outcome.log


def test_folders_of_videos_resume_until_a_side_changes(program, sides, tmp_path):
    for name in ("l/day/left_1", "l/day/left_2", "l/day/left_3", "r/day/right_1", "r/day/right_3"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sides / "whole.mp4", tmp_path / f"{name}.mp4")
    (tmp_path / "rig.yaml").write_text(GRAY + "sources: {rig: {left: l, right: r}}")

    def run():
        return program.command("run", tmp_path / "rig.yaml", "--out", tmp_path / "out").stderr

    first = run()
    assert "left_2.mp4: the right side" in first
    assert "60 frames in" in first
    assert "2 of them by an earlier run" in run()
    shutil.copy(sides / "short.mp4", tmp_path / "r/day/right_3.mp4")
    assert "22 frames in" in run()


def write_flat(path, level):
    path.parent.mkdir(exist_ok=True)
    assert cv2.imwrite(str(path), np.full((8, 9), level, np.uint8))
    return path


def right_levels(outcome, source):
    return [image[0, -1] for image in outcome.recording(source).images("gray")]


def test_a_video_with_another_right_side_keeps_its_earlier_results(program, sides, tmp_path):
    left = sides / "whole.mp4"
    for right in ("twin.mp4", "short.mp4", "twin.mp4"):
        outcome = program.run(GRAY, "--pair", left, sides / right, out=tmp_path)
    assert "by an earlier run" in outcome.log
    outcome = program.run(GRAY, left, out=tmp_path)
    shapes = {name: np.shape(outcome.recording(name).images("gray")) for name in outcome.sources()}
    assert shapes == {
        "whole.mp4": (FRAMES, 128, 2 * WIDTH),
        "whole~2.mp4": (22, 128, 2 * WIDTH),
        "whole~3.mp4": (FRAMES, 128, WIDTH),
    }


def test_a_still_with_another_right_side_keeps_its_earlier_results(program, tmp_path):
    left = write_flat(tmp_path / "a.png", 0)
    for name, level in (("b.png", 10), ("c.png", 20), ("b.png", 30)):
        outcome = program.run(GRAY, "--pair", left, write_flat(tmp_path / name, level), out=tmp_path / "out")
    assert {name: right_levels(outcome, name) for name in outcome.sources()} == {
        "a.png": [10],
        "a~2.png": [20],
        "a~3.png": [30],
    }


def test_a_right_folder_may_grow_but_other_stills_in_it_are_another_input(program, tmp_path):
    for name in ("1.png", "2.png"):
        write_flat(tmp_path / "l" / name, 0)
    for name, level in (("1.png", 10), ("2.png", 20), ("1.png", 30)):
        write_flat(tmp_path / "r" / name, level)
        outcome = program.run(GRAY, "--pair", tmp_path / "l", tmp_path / "r", out=tmp_path / "out")
    assert {name: right_levels(outcome, name) for name in outcome.sources()} == {
        "l": [10, 20],
        "l~2": [30, 20],
    }


def test_stills_of_fast_cameras_are_not_joined_with_the_next_moment(program, tmp_path):
    for side, missing in (("l", 3), ("r", 2)):
        for number in set(range(8)) - {missing}:
            write_flat(tmp_path / side / f"{1403636579763555584 + number * 10**9 // 60}.png", number)
    outcome = program.run(GRAY, "--pair", tmp_path / "l", tmp_path / "r")
    assert right_levels(outcome, "l") == [0, 1, 4, 5, 6, 7]


def test_a_map_refuses_pairs_at_the_start_and_over_http(program, skysift_bin, sides, tmp_path):
    left, right = sides / "whole.mp4", sides / "twin.mp4"
    result = program.command("run", "mapping", "--pair", left, right, "--out", tmp_path / "map")
    assert result.returncode == 2
    assert "not pairs" in result.stderr

    serving = pytest.importorskip("serving")
    graph = (ROOT / "config/graphs/mapping.yaml").read_text()
    with serving.Daemon(skysift_bin, tmp_path, graph=graph) as daemon:
        reply = daemon.post(name="rig", left=str(left), right=str(right))
        assert (reply.status, "not pairs" in reply.text) == (409, True)
        daemon.stop()


NAMES = {
    "same": lambda side, n: f"{side}/DJI_{n:04}.png",
    "one folder": lambda side, n: f"both/{side.title()}{n}.png",
    "cameras": lambda side, n: f"{side}/cam{int(side == 'right')}_{n}.png",
    "words": lambda side, n: f"{side}/{'abcd'[n]}_{side}.png",
    "times": lambda side, n: f"{side}/{1403636579763555584 + 50_000_000 * n + 3000 * len(side)}.png",
}


@pytest.mark.parametrize("naming", NAMES)
def test_stills_are_paired_by_name_so_a_missing_one_shifts_none(program, tmp_path, naming):
    folders = {}
    for side, numbers in (("left", (0, 1, 3)), ("right", (0, 2, 3))):
        for number in numbers:
            folders[side] = write_flat(tmp_path / NAMES[naming](side, number), 50 * number).parent
    outcome = program.run(GRAY, "--pair", *folders.values())
    assert outcome.status == 0, outcome.log
    images = outcome.recording(folders["left"].name).images("gray")
    assert [np.unique(image).tolist() for image in images] == [[0], [150]]
    assert "1 left and 1 right frames had no partner" in outcome.log


@pytest.mark.parametrize("right", ["right.png", "right.jpg"])
def test_stills_of_an_odd_size_or_of_unlike_formats_are_joined(program, tmp_path, backend, right):
    paths = [tmp_path / "left.jpg", tmp_path / right]
    for seed, path in enumerate(paths):
        cv2.imwrite(str(path), texture(67, 41, seed))
    alone = program.run(GRAY_AND_COLOR, *paths, backend=backend)
    (joined,) = (
        program.run(GRAY_AND_COLOR, "--pair", *paths, backend=backend).recording("left.jpg").images("frame")
    )
    assert np.array_equal(
        joined, np.hstack([alone.recording(path.name).images("frame")[0] for path in paths])
    )


class TriggeredCamera(ScriptedCamera):
    """All of them show the same frame at the same time, whenever a viewer joins."""

    LOOP = 10 / 25
    hangs_up = False

    def start_time(self):
        return math.ceil(time.monotonic() / self.LOOP) * self.LOOP

    def _answer_until(self, connection, deadline):
        if self.hangs_up:
            raise EOFError
        return super()._answer_until(connection, deadline)


@pytest.fixture
def cameras(sides):
    one_gop = coded_frames(sides / "whole.mp4")[:10]
    with TriggeredCamera(one_gop) as left, TriggeredCamera(one_gop) as right:
        yield left, right


def test_cameras_stay_in_step_when_one_reconnects(skysift_bin, cameras, tmp_path, backend):
    left, right = cameras
    with ExitStack() as stack:
        endpoint = stack.enter_context(unused_endpoint("tcp"))
        sources = {"rig": {"left": left.url, "right": right.url}}
        viewer = Viewer(skysift_bin, tmp_path, endpoint, "--backend", backend, sources=sources)
        stack.enter_context(closing(viewer))

        def await_step():
            in_step = itertools.count(1)
            viewer.fresh(1)
            viewer.until(lambda message: shows_one_moment(message["image"]) and next(in_step) == 10)

        await_step()
        right.hangs_up = True
        viewer.process.await_log("the right camera: ")
        right.hangs_up = False
        # Until then, late frames of the left camera may still meet the right one's last.
        viewer.process.await_log("(?s)the right camera: .*rig: connected")
        await_step()
        log = viewer.stop()
    assert "not RTSP" not in log
    assert " 1 reconnects" in log
    assert "right frames had no partner" in log


def test_a_pair_is_added_and_counted_over_http(skysift_bin, cameras, tmp_path):
    serving = pytest.importorskip("serving")  # It imports a package that a GPU host may lack.
    left, right = cameras
    right.hangs_up = True
    with serving.Daemon(skysift_bin, tmp_path, graph=GRAY) as daemon:
        added = daemon.add(name="rig", left=left.url, right=right.url).json()
        assert added["location"] == f"rtsp://{left.host} and rtsp://{right.host}"
        run = daemon.await_run("rig", lambda run: run["unmatched_frames"] > 2 and run["problem"])
        assert (run["state"], run["frames"]) == ("connecting", 0)
        assert run["problem"].startswith("the right camera: ")
        metrics = daemon.metrics(token=serving.TOKEN)
        assert metrics["skysift_unmatched_frames_total"] > 2
        assert metrics["skysift_camera_unmatched_frames_total", "rig"] > 2
        daemon.stop()


def test_the_shipped_graph_shows_disparity_in_colour_in_video_and_preview(
    skysift_bin, sides, cameras, tmp_path
):
    serving = pytest.importorskip("serving")
    graph = (ROOT / "config/graphs/stereo.yaml").read_text()
    with serving.Daemon(skysift_bin, tmp_path, graph=graph) as daemon:
        daemon.add(name="files", left=sides / "short.mp4", right=sides / "twin.mp4")
        daemon.add(name="rig", left=cameras[0].url, right=cameras[1].url)
        daemon.await_run("short.mp4", lambda run: run["state"] == "complete")
        wait_until(lambda: daemon.get("/preview?source=rig").status == 200, "a picture")
        preview = cv2.imdecode(
            np.frombuffer(daemon.get("/preview?source=rig").body, np.uint8), cv2.IMREAD_COLOR
        )
        daemon.stop()
    video = ffmpeg("-i", daemon.out / "short.mp4.colors.mp4", "-f rawvideo -pix_fmt rgb24 -")
    assert preview.shape == (128, WIDTH, 3)
    for pixels in (preview, np.frombuffer(video, np.uint8).reshape(22, 128, WIDTH, 3)):
        assert np.ptp(pixels, axis=-1).max() > 25
