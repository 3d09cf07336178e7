"""The video sink with cameras, and publishing to a real RTSP server."""

import base64
import re
import signal
from urllib.parse import quote

import numpy as np
import pytest

from camera_servers import MEDIAMTX, Login, RelayServer, Server
from coded_video import coded_frames
from folders import files_in
from media import H264, ffmpeg, make_clip
from publishing import wait_until
from scripted_camera import ScriptedCamera
from serving import Daemon, has_frames
from videos import shape_of_segment, stream_of, times_of, video_graph

LOGIN = Login("pilot", "s3cr?t/p@ss#word%41")
SIZE = (160, 120)
needs_mediamtx = pytest.mark.skipif(not MEDIAMTX.exists(), reason="scripts/test.sh builds MediaMTX")


class Relay(RelayServer):
    def watch(self, path, frames=2):
        """The gray pictures that a viewer gets."""
        self.await_stream(path)
        source = f"-rtsp_transport tcp -probesize 32 -fpsprobesize 0 -threads 1 -i {self.url(path)}"
        raw = ffmpeg(source, f"-frames:v {frames} -fps_mode passthrough -f rawvideo -pix_fmt gray -")
        return np.frombuffer(raw, np.uint8).reshape(frames, *SIZE[::-1])

    def publishing_url(self, path, password=LOGIN.password):
        return self.url(path, f"{LOGIN.user}:{quote(password, safe='')}")


@pytest.fixture(scope="module")
def pan(tmp_path_factory):
    tags = "-vf format=yuv420p,setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc"
    return make_clip(tmp_path_factory.mktemp("pan") / "pan.mp4", f"{H264} {tags}", 10, SIZE)


@pytest.fixture(scope="module")
def camera(pan):
    with ScriptedCamera(coded_frames(pan)) as camera:
        yield camera


def assert_no_password(*texts):
    for text in texts:
        assert "s3cr" not in text


def assert_shows(pictures, clip):
    frames = np.frombuffer(ffmpeg("-i", clip, "-f rawvideo -pix_fmt gray -"), np.uint8).reshape(
        -1, *SIZE[::-1]
    )
    for picture in pictures:
        assert np.abs(frames.astype(int) - picture).mean(axis=(1, 2)).min() < 5


def test_a_camera_is_written_in_whole_segments_that_change_with_its_size(launch, pan, tmp_path):
    smaller = make_clip(tmp_path / "smaller.mp4", H264, 5, (96, 64))
    one_round = [(6, *SIZE), (4, *SIZE), (5, 96, 64)]

    def whole_round():
        """A busy machine may drop frames, or close a segment early. That spoils one round of the clips."""
        segments = sorted(launch.out.glob("*/*/2*.mp4"))
        rounds = (segments[at : at + 3] for at in range(len(segments)))
        return next((three for three in rounds if list(map(shape_of_segment, three)) == one_round), None)

    with ScriptedCamera(coded_frames(pan), coded_frames(smaller)) as camera:
        process = launch.run(["out: {type: video, input: frame, segment: 0.22}"], camera.url)
        wait_until(whole_round, "three segments of all the clips' frames")
        process.popen.send_signal(signal.SIGTERM)
        assert process.finish() == 0, process.log

    names = files_in(launch.out)
    assert all(re.fullmatch(r"[^/]+/\d{4}-\d\d-\d\d/\d{8}T\d{6}\.\d{3}Z\.out\.mp4", name) for name in names)
    first, second, _ = whole_round()
    assert times_of(second) == pytest.approx(np.arange(4) / 25)
    assert stream_of(first)["color_transfer"] == "arib-std-b67"
    shapes = [shape_of_segment(launch.out / name) for name in names]
    assert all(frames <= (6 if width == SIZE[0] else 5) for frames, width, _ in shapes)
    assert f"stopped after {sum(frames for frames, _, _ in shapes)} frames" in process.log


@needs_mediamtx
def test_a_camera_is_published_through_outages_and_never_waits(skysift_bin, tmp_path, camera, pan):
    with Relay(tmp_path, {}, LOGIN) as relay:
        url = relay.url("small/{source}", "pilot:${RELAY_PASSWORD}")
        graph = video_graph(out={"input": "frame", "url": url})
        with Daemon(skysift_bin, tmp_path, graph=graph, env={"RELAY_PASSWORD": LOGIN.password}) as daemon:
            daemon.add(name="gate", url=camera.url)
            assert_shows(relay.watch("small/gate"), pan)

            relay.kill()
            daemon.process.await_log(
                rf"gate: cannot publish to rtsp://127.0.0.1:{relay.port}: .*trying again"
            )
            before = daemon.await_run("gate", has_frames)["frames"]
            daemon.await_run("gate", lambda run: run["frames"] > before + 3)
            relay.start()
            assert_shows(relay.watch("small/gate"), pan)

            relay.freeze()
            daemon.add(name="yard", url=camera.url)  # Its publisher gets no answer.
            assert daemon.await_run("yard", lambda run: run["frames"] > 12)["dropped_messages"] == 0
            pages = [daemon.get("/metrics").text, str(daemon.listing())]
            log = daemon.stop()
    assert re.search(r"published \d+ frames to rtsp://127.0.0.1:\d+; \d+ more were dropped", log)
    assert_no_password(log, *pages)
    assert files_in(daemon.out) == []


@needs_mediamtx
def test_the_frames_that_stabilize_holds_are_published_at_a_stop(skysift_bin, tmp_path, camera):
    stages = {
        "gray": {"type": "grayscale", "input": "frame"},
        "points": {"type": "sift", "input": "gray"},
        "pairs": {"type": "match", "input": ["previous(points)", "points"]},
        "motion": {"type": "motion", "input": "pairs"},
        "steady": {"type": "stabilize", "input": ["frame", "motion"]},
    }
    with Relay(tmp_path, {}, LOGIN) as relay:
        sink = {"input": "steady", "url": relay.publishing_url("steady"), "preset": "veryslow"}
        with Daemon(skysift_bin, tmp_path, graph=video_graph(stages, out=sink)) as daemon:
            daemon.add(name="gate", url=camera.url)
            relay.await_stream("steady")
            daemon.await_run("gate", lambda run: run["frames"] > 25)
            log = daemon.stop()
    frames = re.search(r"stopped after (\d+) frames", log)[1]
    assert re.search(rf"published {frames} frames to rtsp://127.0.0.1:\d+$", log, re.MULTILINE), log


@needs_mediamtx
def test_a_file_waits_for_the_server_and_loses_no_frame(launch, pan, tmp_path):
    with Relay(tmp_path, {}, LOGIN) as relay:
        relay.kill()
        process = launch.run(
            [f'out: {{type: video, input: gray, url: "{relay.publishing_url("pan")}"}}'], pan
        )
        process.await_log("Connection refused; trying again")
        relay.start()
        relay.await_stream("pan")
        assert process.finish() == 0, process.log
    assert re.search(r"published 10 frames to rtsp://127.0.0.1:\d+$", process.log, re.MULTILINE)
    assert_no_password(process.log)


@needs_mediamtx
def test_a_wrong_password_fails_a_file_and_is_not_shown(program, pan, tmp_path):
    graph = video_graph(out={"input": "frame"})
    (tmp_path / "graph.yaml").write_text(graph)
    with Relay(tmp_path, {}, LOGIN) as relay:
        setting = f"sinks.out.url={relay.publishing_url('pan', 's3cr-wrong')}"
        outcome = program.run(graph, pan, "--set", setting)
    assert outcome.status == 1
    assert outcome.errors_about("pan.mp4")[0].endswith("the server refuses the login")
    checked = program.command("check", tmp_path / "graph.yaml", "--set", setting)
    mistyped = program.command("check", tmp_path / "graph.yaml", "--set", setting.replace("rtsp:", "rstp:"))
    misnamed = program.command("check", tmp_path / "graph.yaml", "--set", setting.replace(".url", ".uri"))
    assert (checked.returncode, mistyped.returncode, misnamed.returncode) == (0, 2, 2)
    assert_no_password(outcome.log, checked.stdout, mistyped.stderr, misnamed.stderr)


class Doorkeeper(ScriptedCamera):
    def answer(self, request):
        return 401, {"WWW-Authenticate": 'Basic realm="relay"'}, ""


def test_a_password_with_a_colon_is_sent_whole(program, pan):
    with Doorkeeper() as server:
        graph = video_graph(out={"input": "frame", "url": f"rtsp://pilot:s3cr:t+%25@{server.host}/pan"})
        outcome = program.run(graph, pan)
    assert base64.b64decode(server.requests[-1].headers["authorization"].split()[1]) == b"pilot:s3cr:t+%"
    assert "take no colon in a password" in outcome.errors_about("pan.mp4")[0]
    assert_no_password(outcome.log)


def test_two_cameras_do_not_share_a_path(skysift_bin, tmp_path, camera):
    away = Server(tmp_path, {})  # It only holds a port.
    graph = video_graph(out={"input": "frame", "url": away.url("one")})
    try:
        with Daemon(skysift_bin, tmp_path, graph=graph) as daemon:
            daemon.add(name="gate", url=camera.url)
            daemon.process.await_log("gate: cannot publish")
            daemon.add(name="yard", url=camera.url)
            daemon.process.await_log(
                r"yard: .*gate is being published at this url; put \{source\} into its path"
            )
    finally:
        away.__exit__()
