"""The commands, their exit statuses, where results go, and what a run shows."""

import os
import pty
import re
import select
import shlex
import shutil
import signal
import subprocess
from contextlib import ExitStack

import cv2
import numpy as np
import pytest

from clips import FRAMES, WHOLE
from flights import tracking_graph
from folders import files_in
from media import ffmpeg, texture
from publishing import PATIENCE, unused_endpoint, wait_until
from running import GRAY, Recording, graph_of
from stills import encode, write_files

THUMBNAIL = graph_of("small", small="type: resize, input: gray, width: 16, height: 12")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
LOG_LINE = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [^\x00-\x1f]+\n"


@pytest.fixture
def short(clips):
    return clips / "whole/h264_one_frame.mp4"


@pytest.fixture
def place(short, tmp_path):
    """Copies a clip to paths below tmp_path."""
    return lambda *paths: write_files(tmp_path, dict.fromkeys(paths, short.read_bytes()))


def repeated(clip, times, folder):
    path = folder / f"{times}_times.mp4"
    ffmpeg(f"-stream_loop {times - 1} -i", clip, "-c copy", path)
    return path


# Commands


def test_the_shipped_graph_records_features_and_says_where(program, short, tmp_path):
    result = program.command("run", "features", short, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert re.search("Back end (cpu|cuda): ", result.stderr)
    assert f"recorded skysift-out/{short.name}.msgpack" in result.stderr
    (message,) = Recording(tmp_path / f"skysift-out/{short.name}.msgpack").messages["features"]
    count = len(message["xy"])
    assert count > 100
    assert {name: (array.dtype.name, array.shape) for name, array in message.arrays.items()} == {
        "xy": ("float32", (count, 2)),
        **dict.fromkeys(["scale", "angle", "response"], ("float32", (count,))),
        "descriptors": ("uint8", (count, 128)),
    }


def test_set_and_out_change_a_run(program, short, tmp_path):
    changes = ["--set", "stages.features.max_keypoints=7", "--set", "sinks.archive.input=[gray, features]"]
    result = program.command("run", "features", *changes, short, "--out", "new/folder", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
    recording = Recording(tmp_path / f"new/folder/{short.name}.msgpack")
    assert recording.messages["features"][0]["xy"].shape == (7, 2)
    assert recording.images("gray")[0].shape == (150, 200)


def test_inputs_replace_the_sources_of_the_graph(program, place):
    folder = place("listed.mp4", "given.mp4")
    graph = f'{GRAY}sources:\n  flight: {{path: "{folder}/listed.mp4"}}\n'
    assert program.run(graph).sources() == ["listed.mp4"]
    assert program.run(graph, folder / "given.mp4").sources() == ["given.mp4"]


def test_check_prints_the_plan_and_writes_nothing(program, tmp_path):
    result = program.command("check", "features", "--set", "stages.features.max_keypoints=99", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    steps = "gray: grayscale of frame.*features: sift of gray.*up to 99, 128.*archive: record of features"
    assert re.search(steps, result.stdout, re.DOTALL)
    assert list(tmp_path.iterdir()) == []


def test_stages_lists_every_type_or_one(program):
    every, one = program.command("stages"), program.command("stages", "sift")
    assert (every.returncode, one.returncode) == (0, 0)
    types = {"grayscale", "resize", "crop", "octaves", "dog", "sift", "zeromq", "record"}
    assert types <= set(re.findall(r"^\w+", every.stdout, re.MULTILINE))
    assert re.findall(r"^\w+", one.stdout, re.MULTILINE) == ["sift"]
    assert re.search(r"max_keypoints \(.*default 4096\)", one.stdout)


def test_info_tells_what_is_in_use(program):
    result = program.command("info", env=NO_GPU)
    assert result.returncode == 0
    for line in (
        r"CPU +\d+ cores? with \w+",
        r"GPU +none: \w+",
        r"Decoders +FFmpeg .*h264",
        "Graphs .*features",
    ):
        assert re.search(f"^{line}", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ("--help", "Runs a graph"),
        ("help", "Runs a graph"),
        ("run --help", "Run a graph"),
        ("help run", "Run a graph"),
        ("--version", r"\d+\.\d+"),
    ],
)
def test_help_and_version_succeed(program, arguments, start):
    result = program.command(*arguments.split())
    assert result.returncode == 0
    assert re.match(start, result.stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "subcommand is required"),
        ("rnu features", 'did you mean "run"?'),
        ("mapping card", "skysift run mapping INPUT"),
        ("run features --wacth", 'did you mean "--watch"?'),
        ("run", "GRAPH is required"),
        ("run features", "nothing to read"),
        ("run featurs a.mp4", "features"),
        ("run features a.mp4 --fast", "--fast"),
        ("run features a.mp4 --backend opencl", "opencl"),
        ("run features a.mp4 --decoder-sessions 65", "--decoder-sessions"),
        ("run features a.mp4 --set max_keypoints", "--set max_keypoints"),
        (
            "run features a.mp4 --keep-free 5GB",
            '--keep-free: it is "5GB", expected a number in 0..1000000000',
        ),
        ("run features a.mp4 --keep-hours nan", '--keep-hours: it is "nan"'),
        ("run features a.mp4 --device 1.5", "expected a whole number"),
        ("run features a.mp4 --out=~/results", "write $HOME"),
        ("run features a.mp4 --out ''", "--out: the path is empty"),
        ("run features a.mp4 --record gray,featurs", 'did you mean "features"?'),
        ("keygen ''", "the path is empty"),
        ("stages sfit", 'did you mean "sift"?'),
        ("stages features", "skysift check features"),
    ],
)
def test_a_wrong_command_line_gives_2_and_a_cause(program, tmp_path, arguments, cause):
    result = program.command(*shlex.split(arguments), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_without_a_gpu_only_a_run_that_demands_one_fails(program, short, tmp_path):
    demanding = program.command("run", "features", short, "--backend", "cuda", cwd=tmp_path, env=NO_GPU)
    assert demanding.returncode == 2
    assert re.search(r"error: --backend cuda: \w+", demanding.stderr)
    assert list(tmp_path.iterdir()) == []

    automatic = program.command("run", "features", short, env=NO_GPU)
    assert automatic.returncode == 0
    assert re.search(r"Back end cpu: .*\(no GPU: \w+", automatic.stderr)


def test_an_output_folder_that_cannot_be_made_gives_1(program, short, tmp_path):
    (tmp_path / "taken").write_text("a file")
    outcome = program.run(GRAY, short, out=tmp_path / "taken")
    assert outcome.status == 1
    assert re.search("error: .*taken", outcome.log)
    assert (tmp_path / "taken").read_text() == "a file"


# Names of sources


def test_sources_are_named_from_their_directory(program, place):
    folder = place("card/a.MP4", "card/day1/a.MP4", "card/day1/late/b.mov", "card/a.LRF", "card/.Trash/c.mp4")
    outcome = program.run(GRAY, "card/", cwd=folder)
    assert outcome.status == 0, outcome.log
    assert outcome.sources() == ["a.MP4", "day1/a.MP4", "day1/late/b.mov"]
    assert outcome.recording("day1/a.MP4").messages["gray"][0].source == "day1/a.MP4"


def test_namesakes_keep_their_own_recordings(program, place, clips):
    folder = place("left/DCIM/a.mp4", "right/DCIM/a.mp4", "right/DCIM/b.mp4")
    shutil.copy(clips / "whole/h264.mp4", folder / "right/DCIM/a.mp4")
    outcome = program.run(GRAY, "left/DCIM/a.mp4", "right/DCIM", cwd=folder)
    frames = {source: outcome.recording(source).ends["gray"].frames for source in outcome.sources()}
    assert frames == {"left/DCIM/a.mp4": 1, "right/DCIM/a.mp4": FRAMES, "b.mp4": 1}


def test_links_are_followed_and_nothing_is_done_twice(program, place):
    folder = place("card/a.mp4", "elsewhere/b.mp4", "c.mp4")
    for link, target in {
        "again.mp4": "a.mp4",
        "far": "../elsewhere",
        "loop": ".",
        "z.mp4": "../c.mp4",
    }.items():
        (folder / "card" / link).symlink_to(target)
    outcome = program.run(GRAY, "card", "card/a.mp4", cwd=folder)
    assert outcome.status == 0, outcome.log
    assert outcome.sources() == ["a.mp4", "far/b.mp4", "z.mp4"]


def test_an_output_folder_inside_the_input_is_passed_over(program, place):
    folder = place("a.mp4", "results/preview.mp4")
    outcome = program.run(GRAY, ".", cwd=folder, out=folder / "results")
    assert outcome.status == 0, outcome.log
    assert [path.name for path in outcome.out.rglob("*.msgpack")] == ["a.mp4.msgpack"]


def test_a_directory_without_media_is_an_error(program, tmp_path):
    outcome = program.run(GRAY, write_files(tmp_path / "card", {"notes.txt": b"Windy"}))
    assert outcome.status == 1
    assert outcome.errors_about("card") == ["the directory holds no videos or stills"]


# Results


def test_a_crop_that_does_not_fit_fails_that_source_alone(program, clip, clips):
    graph = graph_of("gray, window", window="type: crop, input: gray, x: 150, y: 20, width: 100, height: 50")
    outcome = program.run(graph, clips / "whole/h264.mp4", clip)
    assert outcome.status == 1
    (cause,) = outcome.errors_about("h264.mp4")
    assert "100x50 at (150, 20) does not fit in a picture of 200x150" in cause
    assert outcome.sources() == [clip.name]
    recording = outcome.recording(clip.name)
    assert np.array_equal(recording.images("window"), np.array(recording.images("gray"))[:, 20:70, 150:250])


def test_previous_is_the_frame_before_in_the_same_source(program, clips, backend):
    graph = graph_of(
        "gray, before, twice",
        before="type: crop, input: previous(gray)",
        twice="type: crop, input: previous(before)",
    )
    names = ["h264.mp4", "h264_one_frame.mp4", "hevc.mp4", "h264_edit_list.mp4", "h264_turned_90.mp4"]
    outcome = program.run(graph, *(clips / "whole" / name for name in names), backend=backend)
    assert outcome.status == 0, outcome.log
    for name in names:
        recording, frames = outcome.recording(name), len(WHOLE[name].times)
        assert recording.status == "complete"
        for stage, lag in [("before", 1), ("twice", 2)]:
            numbers = [(message.sequence, message.frame) for message in recording.messages[stage]]
            assert numbers == list(enumerate(range(lag, frames))), name
            assert np.array_equal(recording.images(stage), recording.images("gray")[:-lag]), name
            assert recording.ends[stage].frames == frames


def test_a_recording_is_the_same_on_every_run_and_in_any_company(program, clips):
    graph = graph_of("features", features="type: sift, input: gray, upscale: false, max_keypoints: 100")
    inputs = [clips / "whole" / name for name in ("h264.mp4", "hevc.mp4")]
    first = program.run(graph, *inputs).digests()
    assert program.run(graph, *reversed(inputs)).digests() == first
    assert program.run(graph, inputs[0]).digests() == {"h264.mp4": first["h264.mp4"]}


def test_descriptors_and_angles_follow_opencv(program, tmp_path):
    gray = cv2.cvtColor(texture(320, 240), cv2.COLOR_RGB2GRAY)
    graph = graph_of("features", features="type: sift, input: gray, upscale: false, max_keypoints: 300")
    outcome = program.run(graph, write_files(tmp_path, {"a.png": encode(".png", gray)}) / "a.png")
    (ours,) = outcome.recording("a.png").messages["features"]
    assert len(ours["xy"]) == 300

    def agreement(angles):
        """The median cosine between our descriptors and OpenCV's RootSIFT at the same places."""
        keypoints = []
        for (x, y), scale, angle in zip(ours["xy"].tolist(), ours["scale"], angles, strict=True):
            octave, layer = divmod(max(round(3 * float(np.log2(scale / 1.6))), 0), 3)
            degrees = float(np.degrees(angle)) % 360
            keypoints.append(cv2.KeyPoint(x, y, 2 * float(scale), degrees, 0, octave | layer << 8))
        _, theirs = cv2.SIFT_create().compute(gray, keypoints)
        roots = np.sqrt(theirs / theirs.sum(axis=1, keepdims=True))
        return np.median((roots * ours["descriptors"]).sum(axis=1) / 512)

    assert np.linalg.norm(ours["descriptors"].astype(float), axis=1) == pytest.approx(512, abs=4)
    assert agreement(ours["angle"]) > 0.93
    assert agreement(-ours["angle"]) < 0.85


STEADY_THUMBNAIL = tracking_graph(
    "small",
    tracked="type: resize, input: gray, width: 80",
    steady="type: stabilize, input: [gray, motion]",
    small="type: resize, input: steady, width: 16, height: 12",
)


@pytest.mark.parametrize("graph", [THUMBNAIL, STEADY_THUMBNAIL], ids=["one pass", "looking ahead"])
def test_memory_does_not_grow_with_the_clip(graph, program, clip, tmp_path):
    def peak_mib(times):
        return program.peak_mebibytes(graph, repeated(clip, times, tmp_path))

    assert peak_mib(60) < peak_mib(6) + 50  # The further frames have 119 MiB of luma.


def test_memory_does_not_grow_with_the_output_folder(program, clip, tmp_path):
    (tmp_path / "result").touch()
    out = tmp_path / "full"
    out.mkdir()
    for number in range(30_000):  # A list of their paths would take over 20 MiB.
        os.link(tmp_path / "result", out / f"{number:0240}.msgpack")
    assert program.peak_mebibytes(THUMBNAIL, clip, out=out) < program.peak_mebibytes(THUMBNAIL, clip) + 10


# What a run shows


def test_the_summary_counts_sources_and_frames_and_names_the_folder(program, clip, short):
    outcome = program.run(GRAY, clip, "missing.mp4", short)
    assert outcome.status == 1
    assert re.fullmatch(f"({LOG_LINE})+", outcome.log)
    counts, destination = outcome.log.splitlines()[-2:]
    assert re.search(r" 2 of 3 sources complete, 1 with errors: 31 frames in .+ \([\d.]+ fps\)$", counts)
    assert f"recorded 2 sources in {outcome.out} (2.3 MB)" in destination


@pytest.fixture
def held_run(clip, tmp_path):
    """Returns the arguments for a run that stalls in mid-clip, as it waits for a subscriber."""
    (tmp_path / "graph.yaml").write_text(THUMBNAIL)
    long_clip = repeated(clip, 20, tmp_path)
    with ExitStack() as endpoints:

        def arguments(out):
            options = ["--backend", "cpu", "--publish", endpoints.enter_context(unused_endpoint("ipc"))]
            return ["run", tmp_path / "graph.yaml", long_clip, "--out", out, *options]

        yield arguments


def test_an_interrupted_run_gives_1_and_leaves_no_recording(launch, held_run):
    run = launch.skysift(*held_run(launch.out))
    wait_until(lambda: list(launch.out.glob(".*partial")), "the recording to begin")
    run.popen.send_signal(signal.SIGINT)
    assert run.finish() == 1
    assert "0 of 1 source complete, 1 stopped" in run.log
    assert files_in(launch.out) == []


def test_only_a_terminal_gets_a_progress_bar(skysift_bin, launch, held_run, tmp_path):
    logged = launch.skysift(*held_run(tmp_path / "logged"))
    logged.await_log("(?i)waiting")

    screen, terminal = pty.openpty()
    with subprocess.Popen([skysift_bin, *held_run(tmp_path / "shown")], stderr=terminal) as shown:
        os.close(terminal)
        try:
            text = ""
            while not re.search(r"\r\x1b\[K\[#*\.+\] \d+%, \d+ frames, [\d.]+ fps, [^,]+ left", text):
                assert select.select([screen], [], [], PATIENCE)[0] and len(text) < 20_000, text
                text += os.read(screen, 4096).decode()
        finally:
            shown.kill()
            os.close(screen)
    assert text.startswith("Back end cpu")

    # This one started first, so it has had the time to draw a bar too.
    logged.popen.send_signal(signal.SIGINT)
    logged.finish()
    assert re.fullmatch(f"({LOG_LINE})+", logged.log)
