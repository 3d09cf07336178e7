"""The real binary reads cameras on loopback: real servers, and a scripted one that misbehaves."""

import base64
import hashlib
import itertools
import os
import re
import socket
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import numpy as np
import pytest

from camera_servers import MEDIAMTX, GStreamerServer, Login, MediaMtxServer
from coded_video import coded_frames
from media import H264, ffmpeg, make_clips
from publishing import PATIENCE, unused_endpoint, wait_until
from running import is_sanitized
from scripted_camera import ScriptedCamera
from viewer import Viewer

FRAMES, GOP, RATE = 20, 10, 25
X265 = "log-level=none:pools=none:frame-threads=1:scenecut=0:keyint=10:min-keyint=10"
ENCODINGS = {
    "h264": f"{H264} -slices 2",
    "hevc": f"-c:v libx265 -preset ultrafast -crf 16 -x265-params {X265}:bframes=0 -pix_fmt yuv420p",
    "reordered": f"{H264} -bf 2 -b_strategy 0",
    "small": f"{H264} -s 96x64",
}
PASSWORD = "Zq8 @:/?#%41\"'\\&é Xv7"


class Footage:
    def __init__(self, folder):
        self.paths = {name: folder / f"{name}.mp4" for name in ENCODINGS}
        if not all(path.is_file() for path in self.paths.values()):
            folder.mkdir(parents=True, exist_ok=True)
            make_clips({self.paths[name]: options for name, options in ENCODINGS.items()}, FRAMES, (160, 128))
        self.coded = coded_frames(self.paths["h264"])
        self._pictures = {}

    def position(self, message, name="h264"):
        """Which frame of the clip the message shows. Fails if it shows none."""
        if name not in self._pictures:
            raw = ffmpeg("-i", self.paths[name], "-f rawvideo -pix_fmt gray -")
            self._pictures[name] = np.frombuffer(raw, np.uint8).reshape(FRAMES, -1).astype(np.int16)
        differences = np.abs(self._pictures[name] - message["image"].ravel()).max(axis=1)
        assert differences.min() <= 1, f"frame {message.frame} is none of the clip's"
        return int(differences.argmin())

    def check(self, messages, name="h264"):
        """Every picture is right, and `time` says where it belongs. A loaded machine may drop some."""
        starts = {
            (self.position(m, name) - round(m.time * RATE - messages[0].time * RATE)) % FRAMES
            for m in messages
        }
        assert len(starts) == 1


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Kept like the fixture `clips`, for hosts without encoders."""
    root = Path(os.environ.get("SKYSIFT_TEST_MEDIA") or tmp_path_factory.mktemp("footage"))
    return Footage(root / f"cameras-{hashlib.sha256(repr(ENCODINGS).encode()).hexdigest()[:8]}")


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def view(skysift_bin, tmp_path, stack):
    def start(*arguments, backend="cpu", **options):
        endpoint = stack.enter_context(unused_endpoint("tcp"))
        viewer = Viewer(skysift_bin, tmp_path, endpoint, "--backend", backend, *arguments, **options)
        return stack.enter_context(closing(viewer))

    return start


@pytest.fixture
def serve(footage, tmp_path, stack):
    """Starts a real server, whose path "live" plays the named clips."""

    def start(kind, *names, **options):
        if kind is MediaMtxServer and not MEDIAMTX.is_file():
            pytest.skip("MediaMTX is not installed; scripts/test.sh gets it if there is micromamba")
        clips = [footage.paths[name] for name in names or ["h264"]]
        return stack.enter_context(kind(tmp_path, {"live": clips}, **options))

    return start


each_server = pytest.mark.parametrize("kind", [GStreamerServer, MediaMtxServer])


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def assert_rising(messages):
    for earlier, later in itertools.pairwise(messages):
        assert later.frame > earlier.frame
        assert later.time > earlier.time


def assert_secret_kept(viewer, log):
    basic = base64.b64encode(b"viewer:Zq8 @").decode()
    files = list(viewer.out.rglob("*"))
    texts = [log, viewer.process.output, repr([m.header for seen in viewer.seen.values() for m in seen])]
    texts += [str(file) for file in files]
    for text in texts:
        assert not re.search(f"Zq8|Xv7|{re.escape(basic)}", text)
    assert not any(
        b"Zq8 @" in file.read_bytes() or b"Zq8%20" in file.read_bytes() for file in files if file.is_file()
    )


@each_server
@pytest.mark.parametrize(("name", "transport"), [("h264", "tcp"), ("hevc", "tcp"), ("h264", "udp")])
def test_pictures_are_right(kind, name, transport, serve, view, footage):
    server = serve(kind, name, udp=transport == "udp")
    viewer = view(server.url("live"), *(["--transport", "udp"] if transport == "udp" else []))
    messages = viewer.fresh(GOP + 2)
    footage.check(messages, name)
    assert messages[0].source == f"127_0_0_1_{server.port}_live"
    assert "error" not in viewer.stop()


@each_server
def test_reading_goes_on_after_a_kill_and_a_freeze(kind, serve, view, footage):
    server = serve(kind)
    viewer = view(sources={"gate": {"url": server.url("live"), "timeout": 1}})
    before = viewer.fresh(2)[-1]

    server.kill()
    viewer.process.await_log(f"gate: cannot connect to 127.0.0.1:{server.port}: Connection refused")
    server.start()
    after = viewer.fresh(2)[-1]
    assert after.time - before.time >= 0.2  # The least pause before a new attempt.

    logged = len(viewer.process.log)
    server.freeze()
    wait_until(
        lambda: "gate: no answer from" in viewer.process.log[logged:], "an attempt on the frozen server"
    )
    server.thaw()
    viewer.fresh(2)

    assert_rising(viewer.seen["gate"])
    for message in viewer.seen["gate"]:
        footage.position(message)
    assert int(re.search(r"(\d+) reconnects", viewer.stop())[1]) >= 2


@pytest.mark.parametrize(
    ("kind", "digest", "given"),
    [
        (GStreamerServer, True, "graph"),
        (GStreamerServer, True, "encoded"),
        (GStreamerServer, False, "environment"),
        (MediaMtxServer, False, "graph"),
    ],
)
def test_a_password_may_hold_anything_and_shows_nowhere(kind, digest, given, serve, view):
    password = PASSWORD.replace(":", "") if kind is MediaMtxServer else PASSWORD  # It refuses a colon.
    server = serve(kind, login=Login("viewer", password, digest))
    env = {"GST_DEBUG": "9", "G_MESSAGES_DEBUG": "all"}
    if given == "graph":
        sources = {"gate": {"url": server.url("live", "viewer:${SECRET}")}}
        viewer = view("-v", sources=sources, env=env | {"SECRET": password})
    elif given == "encoded":
        viewer = view("-v", server.url("live", f"viewer:{quote(password, safe='')}"), env=env)
    else:
        login = {"SKYSIFT_RTSP_USER": "viewer", "SKYSIFT_RTSP_PASSWORD": password}
        viewer = view("-v", server.url("live"), env=env | login)
    viewer.fresh(2)
    server.kill()
    viewer.process.await_log("cannot connect")
    assert_secret_kept(viewer, viewer.stop())


@each_server
def test_refused_cameras_are_named_and_the_others_go_on(kind, serve, view):
    server = serve(kind, login=Login("viewer", "right", digest=True))
    urls = {
        "good": server.url("live", "viewer:right"),
        "wrong": server.url("live", "viewer:${SECRET}"),
        "anonymous": server.url("live"),
        "lost": server.url("other?password=Zq8", "viewer:right"),
    }
    viewer = view("-v", sources={name: {"url": url} for name, url in urls.items()}, env={"SECRET": PASSWORD})
    viewer.process.await_log("wrong: the camera refused the login")
    viewer.process.await_log("anonymous: the camera wants a login, and none was given")
    viewer.process.await_log(r"lost: the camera .*RTSP 40[04]")
    viewer.fresh(2)
    assert list(viewer.seen) == ["good"]
    assert_secret_kept(viewer, viewer.stop())


def test_the_size_may_change_within_a_session(serve, view, footage):
    viewer = view(serve(GStreamerServer, "h264", "small").url("live"))
    messages = [m for width in (160, 96, 160) for m in viewer.until(lambda m, width=width: m.width == width)]
    for message in messages:
        footage.position(message, "small" if message.width == 96 else "h264")
    assert_rising(messages)
    assert "error" not in viewer.stop()


def test_a_dead_camera_holds_up_neither_the_others_nor_the_end(view, footage, stack):
    live = stack.enter_context(ScriptedCamera(footage.coded))
    mute = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    proxy = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    sources = {
        "live": {"url": live.url},
        "mute": {"url": f"rtsp://127.0.0.1:{mute.getsockname()[1]}/", "timeout": 3600},
    }
    names = ("all_proxy", "ALL_PROXY", "http_proxy", "rtsp_proxy")
    env = dict.fromkeys(names, f"socks5://127.0.0.1:{proxy.getsockname()[1]}") | {
        "no_proxy": "",
        "NO_PROXY": "",
    }
    viewer = view(sources=sources, env=env)
    footage.check(viewer.fresh(5))
    viewer.stop()
    wait_until(lambda: live.requests[-1].method == "TEARDOWN", "the session's end")


@pytest.mark.parametrize("name", ["h264", "hevc", "reordered"])
def test_joining_between_key_frames_is_not_damage(name, backend, view, footage, stack):
    class Camera(ScriptedCamera):
        def frames(self):
            return itertools.islice(super().frames(), 3, None)

    camera = stack.enter_context(Camera(coded_frames(footage.paths[name])))
    viewer = view(camera.url, backend=backend)
    messages = viewer.fresh(GOP + 2)
    footage.check(messages, name)
    assert (footage.position(messages[0], name) - round(messages[0].time * RATE)) % GOP == 0
    assert "error" not in viewer.stop()


@pytest.mark.parametrize("name", ["h264", "hevc"])
def test_a_frame_does_not_wait_for_the_next(name, backend, view, footage, stack):
    class Camera(ScriptedCamera):
        lockstep = threading.Event()
        turn = threading.Semaphore(0)
        sent = None

        def send(self, connection, frame, packets):
            if self.lockstep.is_set():
                self.turn.acquire(timeout=PATIENCE)
                self.sent = time.time()
            super().send(connection, frame, packets)

    camera = stack.enter_context(Camera(coded_frames(footage.paths[name])))
    stack.callback(camera.turn.release, 10_000)
    viewer = view(camera.url, "--timeout", "3600", backend=backend)
    viewer.fresh(1)
    camera.lockstep.set()
    for _ in range(GOP + 2):
        camera.sent = None
        camera.turn.release()
        *_, message = viewer.until(lambda m: camera.sent and m.header["received"] >= camera.sent)
        assert message.header["received"] <= time.time()


def test_a_camera_need_not_set_the_marker_nor_send_packets_whole(view, footage, stack):
    class Camera(ScriptedCamera):
        sets_marker = False

        def send(self, connection, frame, packets):
            data = b"".join(packets)
            for start, end in itertools.pairwise([0, 1, 3, 20, len(data) - 1, len(data)]):
                connection.sendall(data[start:end])
                time.sleep(0.001)

    viewer = view(stack.enter_context(Camera(footage.coded)).url)
    footage.check(viewer.fresh(GOP + 2))
    assert "error" not in viewer.stop()


def test_a_lost_packet_is_damage_until_the_next_key_frame(backend, view, footage, stack):
    class Camera(ScriptedCamera):
        def send(self, connection, frame, packets):
            super().send(connection, frame, packets[:-1] if frame.data == footage.coded[4].data else packets)

    viewer = view(stack.enter_context(Camera(footage.coded)).url, backend=backend)
    messages = viewer.fresh(FRAMES)
    footage.check(messages)
    assert not {footage.position(message) for message in messages} & set(range(4, GOP))
    viewer.process.await_log(r"packets were lost after frame \d+")


def test_a_session_is_kept_alive_when_its_nonce_expires(view, footage, stack):
    class Camera(ScriptedCamera):
        session = "1234;timeout=1"
        nonce = "first"
        kept_alive = False

        def answer(self, request):
            response = md5(md5("viewer", "here", "right"), self.nonce, md5(request.method, request.url))
            if response not in request.headers.get("authorization", ""):
                return (
                    401,
                    {"WWW-Authenticate": f'Basic realm="here", Digest realm="here", nonce="{self.nonce}"'},
                    "",
                )
            self.kept_alive |= self.nonce == "second" and request.headers.get("session") == "1234"
            self.nonce = "second" if request.method == "PLAY" else self.nonce
            return super().answer(request)

    camera = stack.enter_context(Camera(footage.coded))
    viewer = view(camera.url.replace("//", "//viewer:right@"))
    wait_until(lambda: camera.kept_alive, "a keep-alive")
    footage.check(viewer.fresh(3))
    assert "0 reconnects" in viewer.stop()


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_digest_with_qop(algorithm, view, footage, stack):
    counts = []

    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    class Camera(ScriptedCamera):
        def answer(self, request):
            given = parse_keqv_list(
                parse_http_list(request.headers.get("authorization", "")[len("Digest ") :])
            )
            nonces = ["n,1", given.get("nc", ""), given.get("cnonce", ""), "auth"]
            response = digest(digest("viewer", "a b", "right"), *nonces, digest(request.method, request.url))
            wanted = {
                "username": "viewer",
                "uri": request.url,
                "opaque": "o",
                "qop": "auth",
                "algorithm": algorithm,
                "response": response,
            }
            if wanted.items() <= given.items():
                counts.append(int(given["nc"], 16))
                return super().answer(request)
            offer = f'Digest realm="a b", qop="auth-int,auth", algorithm={algorithm}, nonce="n,1", opaque="o"'
            return 401, {"WWW-Authenticate": offer}, ""

    camera = stack.enter_context(Camera(footage.coded))
    footage.check(view(camera.url.replace("//", "//viewer:right@")).fresh(2))
    assert counts[:3] == [1, 2, 3]


@pytest.mark.parametrize(
    "offer",
    [
        'Digest realm= "a b", nonce = "n"',
        'Digest realm="a b", nonce="n" ',
        'Digest realm="a  b",\r\n nonce=n',
    ],
)
def test_a_challenge_may_be_spaced_in_any_way(offer, view, footage, stack):
    class Camera(ScriptedCamera):
        def answer(self, request):
            secret = md5("viewer", offer.split('"')[1], "right")
            if md5(secret, "n", md5(request.method, request.url)) in request.headers.get("authorization", ""):
                return super().answer(request)
            return 401, {"WWW-Authenticate": offer}, ""

    camera = stack.enter_context(Camera(footage.coded))
    footage.check(view(camera.url.replace("//", "//viewer:right@")).fresh(2))


def test_a_session_outlasts_a_late_timeout_and_a_refused_keep_alive(view, footage, stack):
    class Camera(ScriptedCamera):
        def answer(self, request):
            return {
                "OPTIONS": (200, {"Public": "PLAY, GET_PARAMETER"}, ""),
                "PLAY": (200, {"Session": "1234;timeout=1"}, ""),
                "GET_PARAMETER": (401, {}, ""),
            }.get(request.method) or super().answer(request)

    camera = stack.enter_context(Camera(footage.coded))
    viewer = view(camera.url)
    wait_until(lambda: sum(r.method == "OPTIONS" for r in camera.requests) >= 3, "keep-alives")
    # On a busy machine, the next may be due before the refusal has come.
    methods = itertools.groupby(r.method for r in camera.requests[3:])
    assert [method for method, _ in methods] == ["PLAY", "GET_PARAMETER", "OPTIONS"]
    assert "0 reconnects" in viewer.stop()


def test_a_silent_address_does_not_hide_the_next(view, footage, stack):
    camera = stack.enter_context(ScriptedCamera(footage.coded))
    address = ("::1", int(camera.host.partition(":")[2]))  # GLib tries this one first for "localhost".
    try:
        stack.enter_context(socket.create_server(address, family=socket.AF_INET6, backlog=0))
    except OSError as error:
        pytest.skip(f"no IPv6 on loopback: {error}")
    stack.enter_context(socket.create_connection(address))  # It fills the queue, so later calls are ignored.
    footage.check(view(camera.url.replace("127.0.0.1", "localhost")).fresh(2))


@pytest.mark.parametrize("limits", ["64:64", "64:1024"])
def test_more_cameras_than_open_files(limits, skysift_bin, view, stack):
    if limits == "64:64" and is_sanitized(skysift_bin):
        pytest.skip("the check of types needs a free descriptor of its own")
    mute = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
    url = f"rtsp://127.0.0.1:{mute.getsockname()[1]}/"
    sources = {f"c{n}": {"url": url, "timeout": 0.5} for n in range(70)}
    viewer = view(sources=sources, under=["prlimit", f"--nofile={limits}"])
    viewer.process.await_log("no answer from")
    if limits == "64:64":
        viewer.process.await_log("cannot connect to .*: Too many open files")
    assert ("Too many open files" in viewer.stop()) == (limits == "64:64")


def test_basic_does_not_stand_in_for_an_unknown_digest(view, footage, stack):
    class Camera(ScriptedCamera):
        def answer(self, request):
            return (
                401,
                {"WWW-Authenticate": 'Basic realm="a", Digest realm="a", nonce="n", algorithm=SHA-512-256'},
                "",
            )

    camera = stack.enter_context(Camera(footage.coded))
    view(camera.url.replace("//", "//viewer:right@")).process.await_log("offers no login that can be used")
    assert not any("authorization" in request.headers for request in camera.requests)


def test_each_fault_of_a_camera_is_named(view, footage, stack):
    elsewhere = stack.enter_context(ScriptedCamera(footage.coded))

    class Redirecting(ScriptedCamera):
        def answer(self, request):
            return 302, {"Location": elsewhere.url}, ""

    class Jpeg(ScriptedCamera):
        def description(self):
            return "v=0\r\nm=video 0 RTP/AVP 26\r\n"

    class LongHeaders(ScriptedCamera):
        def answer(self, request):
            return 200, {f"X-{n}": "x" for n in range(5000)}, ""

    class LongBody(ScriptedCamera):
        def answer(self, request):
            return 200, {"Content-Length": 2**31 - 2}, ""

    class ReportsOnly(ScriptedCamera):
        def send(self, connection, frame, packets):
            connection.sendall(b"$\1\0\x1c\x80\xc8\0\6" + bytes(24))

    class Pointing(ScriptedCamera):
        def description(self):
            return super().description().replace("control:video", f"control:{elsewhere.url}/track")

    causes = {
        Redirecting: "the camera redirects to another URL, which is not followed",
        Jpeg: "the video is JPEG; set the camera to H.264 or HEVC",
        LongHeaders: "the camera's answer is not RTSP, or is too large",
        LongBody: "the camera's answer is not RTSP, or is too large",
        ReportsOnly: "no video for 0.5 s",
        Pointing: "connected",
    }
    cameras = {kind: stack.enter_context(kind(footage.coded)) for kind in causes}
    sources = {kind.__name__: {"url": f"{c.url}?key=Zq8", "timeout": 0.5} for kind, c in cameras.items()}
    viewer = view("-v", sources=sources)
    for kind, cause in causes.items():
        viewer.process.await_log(f"{kind.__name__}: {cause}")
    assert_secret_kept(viewer, viewer.stop())
    assert not elsewhere.requests
    assert {r.url for r in cameras[Pointing].requests if r.method == "SETUP"} == {
        f"{cameras[Pointing].url}/track"
    }
