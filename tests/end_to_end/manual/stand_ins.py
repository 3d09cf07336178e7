"""Puts the tests' own servers and folders in the place of those that the manual names."""

import re
from contextlib import ExitStack

import pytest

from camera_servers import MEDIAMTX, GStreamerServer, Login, RelayServer
from publishing import unused_endpoint

PASSWORD = "any characters"
ADDRESS = re.compile(r"(?P<scheme>\w+)://(?P<login>[^\s/]*@)?(?P<host>[^\s/:'\"]+)(?::(?P<port>\d+))?")
OTHER_HOST = re.compile(r"\w\.(example|com|org|net|io)\b|(?<![\d.])(?!127\.)(\d+\.){3}\d+")
ABSOLUTE_PATH = re.compile(r"(?<=[\s\"'=])(?=/(?!dev/)\w+/)")


class Cameras(ExitStack):
    """RTSP servers that play one clip. Each is started when it is first asked for."""

    def __init__(self, folder, clip):
        super().__init__()
        self._folder, self._streams = folder, {"live": [clip], "main": [clip]}
        self._servers = {}

    def server(self, login, udp):
        if (login, udp) not in self._servers:
            server = GStreamerServer(self._folder, self._streams, login, udp)
            self._servers[login, udp] = self.enter_context(server)
        return self._servers[login, udp]


class StandIns(ExitStack):
    def __init__(self, folder, cameras):
        super().__init__()
        self._folder, self._cameras = folder, cameras
        self._ports = {}
        self.relay = None

    def port(self, documented):
        """The free port that stands for this one."""
        if documented not in self._ports:
            self._ports[documented] = self.enter_context(unused_endpoint("tcp")).rpartition(":")[2]
        return self._ports[documented]

    def apply(self, text):
        """Returns the text with every address on loopback, and every absolute path within the folder."""
        text = ADDRESS.sub(self._address, text)
        text = re.sub(r"(?<=--http )\S*?(\d+)(?!\S)", lambda match: self.port(int(match[1])), text)
        assert not OTHER_HOST.search(text), f"this names a host that has no stand-in:\n{text}"
        return ABSOLUTE_PATH.sub(str(self._folder), text)

    def _address(self, url):
        port = self._rtsp_server(url).port if url["scheme"] == "rtsp" else self.port(int(url["port"] or 0))
        return f"{url['scheme']}://{url['login'] or ''}127.0.0.1:{port}"

    def _rtsp_server(self, url):
        """One that insists on the login and the transport that the example gives."""
        user, _, password = (url["login"] or "").removesuffix("@").partition(":")
        if not user and (exported := re.search(r"SKYSIFT_RTSP_USER=(\w+)", url.string)):
            user = exported[1]
        login = Login(user, password if password.isalnum() else PASSWORD) if user else None
        if url["host"] != "relay.example":
            rest_of_line = url.string[url.end() :].partition("\n")[0]
            return self._cameras.server(login, udp="udp" in rest_of_line)
        if not MEDIAMTX.exists():
            pytest.skip("there is no MediaMTX")
        self.relay = self.relay or self.enter_context(RelayServer(self._folder, {}, login))
        return self.relay
