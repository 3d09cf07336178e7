"""The real binary steadies flights whose poses are known, and the poses of its pictures are measured."""

import itertools

import cv2
import numpy as np
import pytest

import skysift
from coded_video import coded_frames
from flights import BLACK, CORNERS, film, footprint, ground, pose, pose_of, tracking_graph, view
from publishing import wait_until
from scripted_camera import ScriptedCamera
from serving import Daemon

STEADY = "type: stabilize, input: [gray, motion]"
GRAPH = tracking_graph("steady", steady=STEADY)


def shaken(poses, pixels=1.5):
    random = np.random.default_rng(1)
    middle = np.linalg.inv(pose())
    return [m @ middle @ pose(*random.normal(0, pixels, 2), random.normal(0, pixels / 300)) for m in poses]


def jitter(poses):
    """The typical acceleration of the corners, in pixels."""
    return np.sqrt(np.mean(np.diff([footprint(matrix) for matrix in poses], 2, axis=0) ** 2))


def zooms(poses):
    return np.sqrt([cv2.contourArea(CORNERS) / cv2.contourArea(footprint(matrix)) for matrix in poses])


def measure(pictures, guesses, seed=1):
    return [pose_of(picture, guess, seed) for picture, guess in zip(pictures, guesses, strict=True)]


def margins(shown, filmed):
    """For each frame, how many pixels lie between the steady picture and the frame's nearest edge."""
    corners = np.array([footprint(np.linalg.inv(b) @ a) for a, b in zip(shown, filmed, strict=True)])
    return np.minimum(corners, CORNERS[2] - corners).min(axis=(1, 2))


@pytest.fixture
def steady(program, tmp_path):
    def run(frames, graph=GRAPH, backend="cpu"):
        outcome = program.run(graph, film(tmp_path / "flight.y4m", frames), backend=backend)
        assert outcome.status == 0, outcome.log
        recording = outcome.recording("flight.y4m")
        assert [message.frame for message in recording.messages["steady"]] == list(range(len(frames)))
        return recording.images("steady")

    return run


@pytest.mark.parametrize("model", ["similarity", "homography"])
def test_shake_goes_and_the_zoom_just_hides_the_borders(model, steady, backend):
    meant = [pose(3 * n, angle=0.004 * n) for n in range(60)]
    filmed = shaken(meant)
    graph = tracking_graph("steady", model, steady=STEADY)
    shown = measure(steady([view(matrix) for matrix in filmed], graph, backend), meant)
    assert jitter(shown) < 0.04 * jitter(filmed)
    assert -0.2 < margins(shown, filmed).min() < 0.3
    assert np.abs(np.diff(zooms(shown))).max() < 0.002


def test_motion_may_come_from_a_resized_window(steady):
    meant = [pose(2 * n) for n in range(40)]
    filmed = shaken(meant)
    graph = tracking_graph(
        "steady",
        window="type: crop, input: gray, x: 70, y: 30, width: 160, height: 120",
        tracked="type: resize, input: window, width: 200",
        steady=STEADY,
    )
    assert jitter(measure(steady([view(matrix) for matrix in filmed], graph), meant)) < 0.05 * jitter(filmed)


def test_features_in_one_strip_do_not_make_the_rest_wobble(steady):
    """The sky has one spot, far above the ground's features."""
    filmed = shaken([pose()] * 30)
    scene = ground().copy()
    scene[:345] = 100
    scene[238:243, 158:163] = 250
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    frames = [cv2.warpPerspective(scene, matrix, BLACK.shape[::-1], flags=flags) for matrix in filmed]
    graph = tracking_graph("steady", "homography", tracked="type: crop, input: gray, y: 60", steady=STEADY)
    moments = [cv2.moments(picture[:60, :80].clip(110) - 110) for picture in steady(frames, graph)]
    spots = [(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments]
    assert np.sqrt(np.mean(np.diff(spots, 2, axis=0) ** 2)) < 0.08 * jitter(filmed)


def test_a_steady_pan_and_turn_are_left_as_they_are(steady):
    step = np.linalg.inv(pose()) @ pose(6, angle=0.01)
    filmed = [pose() @ np.linalg.matrix_power(step, n) for n in range(40)]
    shown = measure(steady([view(matrix) for matrix in filmed]), filmed)
    for ours, theirs in zip(shown, filmed, strict=True):
        assert np.abs(footprint(ours) - footprint(theirs)).max() < 1


def test_a_sudden_pan_is_followed_within_the_largest_zoom(steady):
    filmed = [pose(14 * np.clip(n - 25, 0, 25)) for n in range(75)]
    graph = tracking_graph("steady", steady=f"{STEADY}, max_zoom: 1.06")
    shown = measure(steady([view(matrix) for matrix in filmed], graph), filmed)
    assert zooms(shown).max() < 1.062
    assert margins(shown, filmed).min() > -0.2
    accelerations = np.diff([footprint(matrix).mean(axis=0)[0] for matrix in shown], 2)
    assert np.abs(accelerations).max() < 14 / 2


@pytest.mark.parametrize(("seed", "x"), [(2, 0), (1, 70)], ids=["to another scene", "within the scene"])
def test_a_cut_leaves_no_trace_on_either_side(seed, x, steady):
    meant = [pose(2 * n - 60) for n in range(30)]
    filmed = shaken(meant)
    after = view(pose(x), seed)
    pictures = steady([view(matrix) for matrix in filmed] + [after] * 20)
    assert jitter(measure(pictures[:30], meant)) < 0.04 * jitter(filmed)
    for picture in pictures[30:]:
        assert np.abs(picture.astype(int) - after).max() <= 1


def test_frames_without_features_come_out_and_the_rest_is_steady(steady):
    meant = [pose(2 * n) for n in range(60)]
    filmed = shaken(meant)
    blank = {0, 1, 28, 29, 30, 59}
    pictures = steady([BLACK if n in blank else view(matrix) for n, matrix in enumerate(filmed)])
    assert all(np.array_equal(pictures[n], BLACK) for n in blank)
    for part in (slice(2, 28), slice(31, 59)):
        assert jitter(measure(pictures[part], meant[part])) < 0.04 * jitter(filmed)
    assert np.array_equal(steady([view(pose())])[0], view(pose()))


def test_sources_that_run_together_give_what_each_gives_alone_on_the_cpu(program, clips, backend):
    """One changes its size, and one is cut short. Two stages look ahead, each for itself."""
    graph = tracking_graph(
        "steady, motion, keys",
        steady="type: stabilize, input: [frame, motion], smoothing: 0.3",
        keys="type: keyframes, input: [frame, motion], overlap: 0.9",
    )
    files = [clips / "whole/h264_size_change.h264", clips / "whole/hevc.mp4", clips / "damaged/cut_h264.mp4"]
    together = program.run(graph, *files, backend=backend)
    for file in files:
        recording = together.recording(file.name)
        assert len(recording.messages["steady"]) == recording.ends["steady"].frames
        assert program.run(graph, file).digests()[file.name] == together.digests()[file.name]


class BriefCamera(ScriptedCamera):
    """Its first connection gives ten frames and hangs up. Later ones give none."""

    has_played = False

    def frames(self):
        if not self.has_played:
            self.has_played = True
            yield from itertools.islice(super().frames(), 10)
            raise EOFError


def has_let_frames_out(daemon):
    return daemon.metrics()["skysift_stage_seconds_total", "steady"] > 0


def test_a_camera_that_goes_away_has_its_held_frames_let_out(skysift_bin, clip, tmp_path):
    with BriefCamera(coded_frames(clip)) as camera:
        graph = tracking_graph("steady", steady=f"{STEADY}, smoothing: 60")
        graph += f'sources:\n  gate: {{url: "{camera.url}", timeout: 3600}}\n'
        with Daemon(skysift_bin, tmp_path, graph=graph) as daemon:
            wait_until(lambda: has_let_frames_out(daemon), "a steady frame")


def test_a_camera_is_previewed_and_loses_no_frame_at_a_stop(skysift_bin, clip, tmp_path):
    graph = tracking_graph("steady", steady="type: stabilize, input: [frame, motion], smoothing: 0.2")
    with (
        ScriptedCamera(coded_frames(clip)) as camera,
        Daemon(skysift_bin, tmp_path, camera.url, graph=graph) as daemon,
    ):
        wait_until(lambda: daemon.listing()["runs"], "the camera")
        name = daemon.listing()["runs"][0]["name"]
        wait_until(lambda: daemon.get(f"/preview?source={name}").status == 200, "a picture")
        wait_until(lambda: has_let_frames_out(daemon), "a steady frame")
        daemon.stop()
    *messages, end = (
        event for path in sorted(daemon.out.rglob("*.msgpack")) for event in skysift.read(path, ends=True)
    )
    assert len(messages) == end.frames > 5
