"""For each page: the inputs that it speaks of, its commands in order, and the results that it promises."""

import ast
import inspect
import json
import re
import shutil
import sysconfig

import cv2
import numpy as np
import pytest

import skysift
from flight_logs import srt
from folders import files_in
from media import H264, ffmpeg, texture
from publishing import STAGES
from reader import FRAMES, SIZE
from rigs import Rig, write_opencv
from stills import encode
from surveys import METRES_PER_PIXEL, Land, film, line, made_up_ground, take_photos
from videos import stream_of

PUBLISH = "skysift run features FLIGHT.MP4 --publish tcp://127.0.0.1:5555"
DEPTH_OF_PLANE = 2  # Metres, in the middle of the rig's view.


def shape_of(video):
    stream = stream_of(video)
    return int(stream["nb_frames"]), stream["width"], stream["height"]


def frames_printed(output):
    return [int(frame) for frame in re.findall(r"^(?:FLIGHT\.MP4 )?(\d+) \(\d\d+, 2\)", output, re.MULTILINE)]


def json_objects(text):
    """Each begins at the start of a line."""
    return [json.loads(piece) for piece in re.split(r"\n(?=\{)", text)]


def outline(value):
    """The keys of nested JSON, with a list's first element standing for all."""
    if isinstance(value, dict):
        return {key: outline(inner) for key, inner in value.items()}
    return list(map(outline, value[:1])) if isinstance(value, list) else None


def has_client_source(reader):
    """Its dependencies count as installed, so pip needs no index."""
    reader.has_from_the_checkout("python")
    reader.env["PYTHONPATH"] = sysconfig.get_path("purelib")


def has_sidecar(reader, name):
    reader.path(name).write_text(srt(["[latitude: 11.25] [longitude: 111.5]"] * FRAMES, 1 / 25))


def has_rig_video(reader, name, picture):
    height, width = picture.shape
    source = f"-f rawvideo -pix_fmt gray -s {width}x{height} -i -"
    ffmpeg(source, H264, reader.path(name), stdin=picture.tobytes() * 2)


def has_calibrated_rig(reader):
    """Returns what it sees."""
    write_opencv(reader.path("rig.yml"), **Rig().values())
    views = Rig().side_by_side()
    has_rig_video(reader, "raw.mp4", views)
    return views


def points_in(ply):
    header, _, body = ply.read_bytes().partition(b"end_header\n")
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])["xyz"]
    assert f"element vertex {len(points)}\n".encode() in header
    return points


def follow_readme(reader):
    reader.has_videos("FLIGHT.MP4")
    has_client_source(reader)
    terminal = reader.start("pip install").type(reader.python("subscribe", after="print(skysift.__file__)"))
    output = terminal.type("wait $!").wait()
    assert frames_printed(output) == list(range(FRAMES))
    assert f"{reader.folder}/.venv/" in output
    assert len(reader.recorded("FLIGHT.MP4.msgpack")) == FRAMES


def follow_python_readme(reader):
    reader.has_videos("FLIGHT.MP4")
    has_client_source(reader)
    reader.env |= {"PIP_PREFIX": str(reader.path("client")), "PIP_IGNORE_INSTALLED": "1", "PIP_NO_DEPS": "1"}
    reader.run("pip install")
    (package,) = reader.path("client").glob("**/site-packages/skysift")
    reader.env["PYTHONPATH"] = str(package.parent)

    def subscribe(piece):
        publisher = reader.start_own(PUBLISH)
        output = reader.run_python(piece)
        publisher.wait()
        return output

    assert frames_printed(subscribe('message["xy"].shape')) == list(range(FRAMES))
    assert subscribe("skysift.End") == f"FLIGHT.MP4 complete {FRAMES}\n"
    assert reader.run_python('skysift.read("').count(", 128)") == FRAMES

    for call in ast.parse(reader.text("def subscribe")).body:
        parameters = inspect.signature(getattr(skysift, call.name)).parameters.values()
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        assert f"({ast.unparse(call.args)})" == str(plain)

    keys = "secret_key_file: server.key, allowed_keys_file: analyst.pub"
    sink = f'sinks.archive={{type: zeromq, input: features, bind: "tcp://*:5555", {keys}}}'
    reader.start_own("skysift keygen server; skysift keygen analyst").wait()
    follower = reader.terminal().type(reader.python("secret_key"))
    reader.start_own(f"skysift run features FLIGHT.MP4 --set '{sink}'").wait()
    follower.until(lambda: f"FLIGHT.MP4 {FRAMES - 1}" in follower.output, "the last frame")

    has_calibrated_rig(reader)
    reader.start_own("skysift run depth raw.mp4 --calibration rig.yml --record left --record depth").wait()
    reader.run_python("point_cloud(", before="image, depth, *_ = skysift.read('skysift-out/raw.mp4.msgpack')")
    assert np.median(points_in(reader.path("scene.ply"))[:, 2]) == pytest.approx(DEPTH_OF_PLANE, rel=0.05)


def follow_cameras(reader):
    run = reader.start("SKYSIFT_RTSP_PASSWORD")
    subscriber = reader.start_own("skysift subscribe tcp://127.0.0.1:5555")
    run.until(lambda: '"features"' in subscriber.output, "a message")
    run.stop()
    subscriber.wait()
    first = reader.recorded()[0]
    assert first.live and len(first["xy"]) > 100


def follow_fields(reader):
    reader.has_videos("FLIGHT.MP4")
    reader.path("graph.yaml").write_text(reader.text("mask_flow"))
    reader.start_own("skysift run graph.yaml FLIGHT.MP4").wait()
    reader.run_python("save_flo")
    backward = cv2.readOpticalFlow(str(reader.path("000001.flo")))
    assert np.median(backward, axis=(0, 1)) == pytest.approx([2, 1], abs=0.1)


def follow_flow(reader):
    reader.has_videos("DJI_0042.MP4")
    reader.run("skysift run flow")
    assert shape_of(reader.out / "DJI_0042.MP4.wheel.mp4") == (FRAMES - 1, *SIZE)
    moved = reader.run_python("offsets", after="print(dx, dy)")
    assert list(map(float, moved.split())) == pytest.approx([-2, -1], abs=0.2)


def follow_folders(reader):
    reader.has_videos("/data/flights/there.mp4")
    run = reader.start("--watch")
    run.await_log("Back end")
    reader.has_videos("/data/flights/arrives.mp4")
    results = reader.path("/data/features")
    run.until(lambda: files_in(results) == ["arrives.mp4.msgpack", "there.mp4.msgpack"], "the recordings")
    run.stop()


def follow_graphs(reader):
    reader.has_videos("DJI_0042.MP4", "/data/flights/day1.mp4")
    reader.path("graph.yaml").write_text(reader.text("/data/flights"))
    subscriber = reader.start_own("skysift subscribe tcp://127.0.0.1:5555 --follow")
    assert "sift of small" in reader.run("skysift check")
    subscriber.until(lambda: subscriber.output.count('"end"') == 4, "the ends")
    assert files_in(reader.out) == ["DJI_0042.MP4.msgpack", "day1.mp4.msgpack"]


def follow_http(reader):
    terminal = reader.start("--http 8080")
    terminal.await_log("Serving on")  # A reader takes longer than this to type.
    terminal.type(reader.text('"url"')).wait()
    reader.await_frames(terminal, sources=1)
    assert outline(reader.listing()) == outline(json.loads(reader.text('"totals"')))
    terminal.type(reader.text("DELETE")).wait()
    assert reader.listing()["sources"] == []
    terminal.type("kill $!; wait $!").wait()
    assert reader.recorded("gate")


def follow_mapping(reader):
    if not shutil.which("colmap"):
        pytest.skip("COLMAP is not installed")
    land = Land(made_up_ground((640, 440)), view=(200, 140))
    film(reader.path("/media/card/DCIM/DJI_0042.MP4"), land, line((200, 180), (320, 180), 8))
    take_photos(reader.path("/media/card/DCIM/100MEDIA"), land, line((220, 230), (300, 230), 2))

    reader.run("skysift run mapping")
    assert len(reader.path("site/geo.txt").read_text().splitlines()) > 5
    reader.run("colmap mapper")
    reader.run("model_aligner")

    east, north, _ = np.ptp(np.percentile(points_in(reader.path("site/cloud.ply")), [1, 99], axis=0), axis=0)
    seen_twice = np.array([270, 170]) * METRES_PER_PIXEL
    assert [east, north] == pytest.approx(seen_twice, rel=0.2)


def follow_messages(reader):
    reader.has_videos("FLIGHT.MP4")
    reader.path("graph.yaml").write_text(STAGES + reader.text("secret_key_file"))
    subscriber = reader.start("keygen")
    subscriber.await_log("waiting for messages")
    reader.start_own("skysift run graph.yaml FLIGHT.MP4").wait()
    frame_and_end = map(json.loads, subscriber.wait().splitlines()[-2:])
    assert list(map(outline, frame_and_end)) == list(map(outline, json_objects(reader.text('"version"'))))

    camera = reader.start_own("skysift run features --set sources.gate.url=rtsp://gate/live --http 8080")
    reader.await_frames(camera, sources=1)
    camera.stop()
    reader.start_own("skysift run features FLIGHT.MP4").wait()
    printer = reader.start("skysift dump")
    printer.await_log("waiting for messages")
    reader.start_own(f"{PUBLISH} --record gray --out again").wait()
    headers = json_objects(printer.wait())
    ends = [f"{header['stage']}/{header['source']}" for header in headers if header["event"] == "end"]
    assert sorted(ends) == ["features/FLIGHT.MP4", "features/FLIGHT.MP4", "features/gate", "gray/FLIGHT.MP4"]


def follow_recipes(reader):
    reader.has_videos("FLIGHT.MP4")
    has_sidecar(reader, "FLIGHT.SRT")
    reader.run("one frame a second")
    reader.run_python("csv")
    assert reader.path("track.csv").read_text().splitlines()[1:] == ["0.0,11.25,111.5,"]
    reader.path("frames.yaml").write_text(reader.text("format: jpeg"))
    reader.run("--out frames")
    first = cv2.imread(str(reader.path("frames/FLIGHT.MP4.saved.images/frame/000000.jpg")))

    # At the converted keypoints, OpenCV must see what the descriptors say.
    saving = "np.savez('converted', [(*k.pt, k.size, k.angle) for k in keypoints], descriptors)"
    reader.run_python("cv2.KeyPoint", after=saving)
    rows, descriptors = np.load(reader.path("converted.npz")).values()
    _, theirs = cv2.SIFT_create().compute(first, [cv2.KeyPoint(*row) for row in rows.tolist()])
    rooted = np.sqrt(theirs / theirs.sum(axis=1, keepdims=True))
    assert np.median((rooted * descriptors / 512).sum(axis=1)) > 0.95

    later = cv2.warpAffine(first, cv2.getRotationMatrix2D((150, 100), 20, 1.2), (300, 200))
    for name, photo in {"visits/1.jpg": first, "visits/2.jpg": later}.items():
        cv2.imwrite(str(reader.path(name)), photo)
    reader.path("align.yaml").write_text(reader.text("type: motion"))
    reader.run("align.yaml")
    reader.run_python("warpPerspective")
    assert cv2.absdiff(cv2.imread(str(reader.path("aligned.png"))), later).mean() < 3


def follow_retarget(reader):
    reader.has_videos("FLIGHT.MP4")
    reader.path("photos/a.jpg").write_bytes(encode(".jpg", texture(1600, 60)))
    reader.run("aspect=1:1")
    square = reader.out / "FLIGHT.MP4.retargeted.mp4"
    assert shape_of(square) == (FRAMES, SIZE[1], SIZE[1])
    assert cv2.imread(str(reader.out / "photos.pictures.images/retarget/a.jpg.png")).shape == (60, 1440, 3)

    unprotected = square.read_bytes()
    cv2.imwrite(str(reader.path("logo.png")), np.uint8([[255, 255, 0, 0]] * 3))
    reader.run("logo.png")
    assert square.read_bytes() != unprotected


def follow_rigs(reader):
    disparity = 12
    ground = texture(SIZE[0] + disparity, SIZE[1])[..., 1]
    left, right = ground[:, :-disparity], ground[:, disparity:]
    for name, picture in {"rig.mp4": np.hstack([left, right]), "left.mp4": left, "right.mp4": right}.items():
        has_rig_video(reader, name, picture)
    for side, view in zip(("left", "right"), np.hsplit(has_calibrated_rig(reader), 2), strict=True):
        cv2.imwrite(str(reader.path(f"{side}/1.png")), view)

    terminal = reader.start("--pair")
    terminal.wait()
    assert "warning" not in terminal.log  # There is one if the views do not match.
    for video in ("rig.mp4", "left.mp4"):
        assert shape_of(reader.out / f"{video}.colors.mp4") == (2, *SIZE)
    (message,) = reader.recorded("left.msgpack")
    assert np.nanmedian(message["depth"]) == pytest.approx(DEPTH_OF_PLANE, rel=0.05)

    reader.run("--record left")
    reader.run_python("point_cloud")
    assert np.median(points_in(reader.path("000001.ply"))[:, 2]) == pytest.approx(DEPTH_OF_PLANE, rel=0.05)


def follow_scale_out(reader):
    names = [f"DJI_{number:04}.MP4" for number in range(6)]
    reader.has_videos(*(f"/data/flights/{name}" for name in names))
    on_any_host = reader.text("--shard $card/4").replace(" --device $card", "")
    reader.terminal().type(on_any_host).wait()
    assert files_in(reader.path("/data/features")) == [f"{name}.msgpack" for name in names]


def follow_stabilize(reader):
    reader.has_videos("DJI_0042.MP4")
    run = reader.start("skysift run stabilize")
    run.until(lambda: list(reader.out.glob("*_live/*/.*")), "the camera's first segment")
    run.stop()
    assert shape_of(reader.out / "DJI_0042.MP4.steady.mp4") == (FRAMES, *SIZE)
    (segment,) = reader.out.glob("*_live/*/*.steady.mp4")
    assert shape_of(segment)[1:] == SIZE


def follow_telemetry(reader):
    reader.has_videos("DJI_0042.MP4")
    has_sidecar(reader, "DJI_0042.SRT")
    reader.start_own("skysift run features DJI_0042.MP4").wait()
    assert reader.run_python("latitude").splitlines() == [f"{frame} 11.25 111.5" for frame in range(FRAMES)]
