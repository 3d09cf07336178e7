"""An RTSP camera on loopback, over TCP, for what real servers cannot be made to do. Subclass it."""

import itertools
import select
import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from coded_video import TICKS_PER_SECOND, looped

PAYLOAD_BYTES = 1400
FIRST_TIMESTAMP = 2**32 - TICKS_PER_SECOND // 5  # Both wrap within the first frames.
FIRST_SEQUENCE = 2**16 - 10


@dataclass
class Request:
    method: str
    url: str
    headers: dict  # By their names in lower case.


def payloads_of(unit, codec):
    """A NAL unit as it is, or in fragments."""
    if len(unit) <= PAYLOAD_BYTES:
        return [unit]
    if codec == "h264":
        header, kind, rest = bytes([unit[0] & 0xE0 | 28]), unit[0] & 0x1F, unit[1:]
    else:
        header, kind, rest = bytes([unit[0] & 0x81 | 49 << 1, unit[1]]), unit[0] >> 1 & 0x3F, unit[2:]
    parts = [rest[at : at + PAYLOAD_BYTES] for at in range(0, len(rest), PAYLOAD_BYTES)]
    return [
        header + bytes([(n == 0) << 7 | (n == len(parts) - 1) << 6 | kind]) + part
        for n, part in enumerate(parts)
    ]


class ScriptedCamera:
    """Plays `clips`, which are lists of coded frames, in a loop, from their start for each viewer."""

    sets_marker = True
    session = "1234"

    def __init__(self, *clips):
        self.requests = []
        self._clips = clips
        self._payloads = {}
        self._closed = threading.Event()
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._serve)
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"rtsp://{self.host}/live"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def description(self):
        codec = {"h264": "H264", "hevc": "H265"}[self._clips[0][0].codec]
        return f"v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 {codec}/90000\r\na=control:video\r\n"

    def answer(self, request):
        """The status, the headers and the body."""
        if request.method == "DESCRIBE":
            return 200, {"Content-Type": "application/sdp"}, self.description()
        if request.method == "SETUP":
            return 200, {"Session": self.session, "Transport": request.headers["transport"]}, ""
        return 200, {}, ""

    def frames(self):
        return looped(self._clips)

    def start_time(self):
        """When a viewer's first frame is due, by the monotonic clock."""
        return time.monotonic()

    def send(self, connection, frame, packets):
        connection.sendall(b"".join(packets))

    def _serve(self, connection, *_):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, EOFError):
            while self._answer_until(connection, None) != "PLAY":
                pass
            start, sequence = self.start_time(), itertools.count(FIRST_SEQUENCE)
            for frame in self.frames():
                packets = self._packets(frame, sequence)
                while self._answer_until(connection, start + frame.due / TICKS_PER_SECOND):
                    pass
                try:
                    self.send(connection, frame, packets)
                except OSError:
                    break  # The viewer's last request may still be there to read.
            while True:
                self._answer_until(connection, None)

    def _packets(self, frame, sequence):
        if frame.data not in self._payloads:
            self._payloads[frame.data] = [
                p for unit in frame.nal_units for p in payloads_of(unit, frame.codec)
            ]
        payloads = self._payloads[frame.data]
        timestamp = (FIRST_TIMESTAMP + frame.shown) % 2**32
        marked = len(payloads) - 1 if self.sets_marker else None
        return [
            struct.pack(">cBHBBHII", b"$", 0, 12 + len(payload), 0x80, (n == marked) << 7 | 96,
                        next(sequence) % 2**16, timestamp, 1) + payload
            for n, payload in enumerate(payloads)
        ]  # fmt: skip

    def _answer_until(self, connection, deadline):
        """Answers one request and returns its method, or returns None at the deadline."""
        while not self._closed.is_set():
            wait = 0.05 if deadline is None else max(deadline - time.monotonic(), 0)
            if select.select([connection], [], [], wait)[0]:
                return self._answer_one(connection)
            if deadline is not None:
                return None
        raise EOFError

    def _answer_one(self, connection):
        with connection.makefile("rb", buffering=0) as stream:
            lines = list(itertools.takewhile(bool, (line.decode().strip() for line in stream)))
        if not lines:
            raise EOFError
        method, url, _ = lines[0].split()
        fields = (line.partition(": ") for line in lines[1:])
        request = Request(method, url, {name.lower(): value for name, _, value in fields})
        self.requests.append(request)
        status, headers, body = self.answer(request)
        headers = {"CSeq": request.headers["cseq"], "Content-Length": len(body), **headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        connection.sendall(f"RTSP/1.0 {status} {url}\r\n{head}\r\n{body}".encode())
        return method
