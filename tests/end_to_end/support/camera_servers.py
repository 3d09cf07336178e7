"""Real RTSP servers on loopback, which play clips in a loop and can be killed, frozen and started again.

with GStreamerServer(folder, {"gate": [clip]}) as server:
    ...  # Read server.url("gate").
    server.kill()
    server.start()
"""

import base64
import hashlib
import json
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from media import ROOT
from publishing import Process, unused_endpoint

MEDIAMTX = ROOT / "build/mediamtx/bin/mediamtx"


@dataclass(frozen=True)
class Login:
    user: str
    password: str
    digest: bool = False  # Otherwise Basic.


class Server:
    """`streams` gives the clips for each path. A server speaks either TCP or UDP, and keeps its port."""

    def __init__(self, folder, streams, login=None, udp=False):
        self._folder = Path(tempfile.mkdtemp(dir=folder))
        self._streams, self._login, self._udp = streams, login, udp
        self._processes = []
        self._reservation = ExitStack()
        self.port = int(self._reservation.enter_context(unused_endpoint("tcp")).rpartition(":")[2])

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._reservation.close()

    def url(self, stream, login=""):
        return f"rtsp://{login}{'@' if login else ''}127.0.0.1:{self.port}/{stream}"

    def start(self):
        """Returns once the streams can be read."""
        raise NotImplementedError

    def kill(self):
        while self._processes:
            process = self._processes.pop(0).popen
            process.kill()
            process.wait()

    def freeze(self):
        self._processes[0].popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._processes[0].popen.send_signal(signal.SIGCONT)

    def _spawn(self, command, **options):
        self._processes.append(Process(command, self._folder, cwd=self._folder, **options))
        return self._processes[-1]

    def _write_settings(self, settings):
        path = self._folder / "settings.json"
        path.write_text(json.dumps(settings, default=str))
        return path


class GStreamerServer(Server):
    """Each viewer gets the clips from their start."""

    klv = False  # Whether a KLV track goes with them, with a packet for each frame.

    def start(self):
        login = self._login and asdict(self._login)
        settings = {"port": self.port, "streams": self._streams, "login": login, "udp": self._udp}
        settings["klv"] = self.klv
        command = ["/usr/bin/python3", Path(__file__).with_name("gstreamer_server.py")]
        with self._write_settings(settings).open() as stdin:
            self._spawn(command, stdin=stdin).await_log("listening")


class MediaMtxServer(Server):
    """FFmpeg publishes one clip to each path, and viewers join it wherever it is."""

    def start(self):
        # It logs to standard output, and JSON is YAML.
        server = self._spawn(
            ["sh", "-c", 'exec "$0" "$1" >&2', MEDIAMTX, self._write_settings(self._settings())]
        )
        server.await_log("listener opened")
        for name, (clip,) in self._streams.items():
            source = ["-re", "-stream_loop", "-1", "-i", f"file:{clip}"]
            target = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(name)]
            self._spawn(["ffmpeg", "-v", "error", *source, *target], stdin=subprocess.DEVNULL)
            server.await_log(f"is publishing to path '{name}'")

    def _settings(self):
        viewer = {"user": "any", "permissions": [{"action": "read"}]}
        digest = self._login and self._login.digest
        if self._login:
            # It takes few characters in a plain password, and needs a plain one for Digest.
            hashed = (
                "sha256:" + base64.b64encode(hashlib.sha256(self._login.password.encode()).digest()).decode()
            )
            viewer |= {"user": self._login.user, "pass": self._login.password if digest else hashed}
        others = ("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt")
        settings = dict.fromkeys(others, False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtspAuthMethods": ["digest" if digest else "basic"],
            "authInternalUsers": [viewer, {"user": "any", "permissions": [{"action": "publish"}]}],
            "paths": {name: {} for name in self._streams},
        }
        if self._udp:
            port = unused_udp_pair()
            settings["rtspTransports"].append("udp")  # The publisher needs TCP.
            settings |= {"rtpAddress": f"127.0.0.1:{port}", "rtcpAddress": f"127.0.0.1:{port + 1}"}
        return settings


class RelayServer(MediaMtxServer):
    """Takes streams at any path from those who know the login."""

    def _settings(self):
        settings = super()._settings()
        publisher, viewer = settings["authInternalUsers"]
        publisher["permissions"], viewer["permissions"] = viewer["permissions"], publisher["permissions"]
        return settings | {"paths": {"all_others": {}}}

    def await_stream(self, path):
        self._processes[0].await_log(f"is publishing to path '{path}'")


def unused_udp_pair():
    """An even port that is free, as is the next."""
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as one, socket.socket(type=socket.SOCK_DGRAM) as other:
            one.bind(("127.0.0.1", 0))
            port = one.getsockname()[1]
            try:
                other.bind(("127.0.0.1", port ^ 1))
            except OSError:
                continue
            return port & ~1
