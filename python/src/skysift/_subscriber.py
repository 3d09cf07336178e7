"""Receives from a `zeromq` sink. This is the only module that needs pyzmq."""

from __future__ import annotations

import enum
import logging
import re
import struct
import time
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress

import zmq
from zmq.utils import z85
from zmq.utils.monitor import parse_monitor_message

from ._errors import FormatError, HandshakeError
from ._messages import End, Message
from ._wire import array_specs, make_event, unpack_header

_MESSAGES_AHEAD = 16
_POLL_MILLISECONDS = 50
_TELLING_HANG_UPS = 5
_LINK_EVENTS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_CONNECT_RETRIED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)
# These find a vanished host within a minute.
_KEEP_ALIVE: dict[int, int] = {
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 30,
    zmq.TCP_KEEPALIVE_INTVL: 10,
    zmq.TCP_KEEPALIVE_CNT: 3,
}


class _Link(enum.Enum):
    WAITING = enum.auto()
    CONNECTED = enum.auto()
    CLOSED = enum.auto()


class Subscriber:
    """Connects to a publisher, which need not be there yet. It reads only a few messages ahead."""

    def __init__(
        self,
        endpoint: str,
        prefixes: Sequence[str],
        server_key: str | bytes | None,
        secret_key: str | bytes | None,
    ) -> None:
        address = _address_of(endpoint)
        curve_options = _curve_options(server_key, secret_key)
        self._endpoint = endpoint
        self._has_keys = bool(curve_options)
        self._was_ever_connected = False
        self._hang_ups = 0  # Handshakes in a row that the other side broke off.
        self._link = _Link.WAITING
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        self._context.setsockopt(zmq.RCVHWM, 0)  # A full queue of monitor events would block libzmq.

        self._socket = self._context.socket(zmq.SUB)
        self._socket.setsockopt(zmq.RCVHWM, _MESSAGES_AHEAD)
        self._socket.setsockopt(zmq.SNDHWM, 0)  # Subscriptions past this mark would be dropped.
        self._socket.setsockopt(zmq.IPV6, address.startswith("tcp://["))
        for option, number in _KEEP_ALIVE.items():
            self._socket.setsockopt(option, number)
        for option, key in curve_options.items():
            self._socket.setsockopt(option, key)
        self._monitor = self._socket.get_monitor_socket(_LINK_EVENTS)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)

        for prefix in prefixes or [""]:  # Subscriptions made before connecting reach the publisher together.
            self._socket.setsockopt(zmq.SUBSCRIBE, prefix.encode())
        try:
            self._socket.connect(address)
        except zmq.ZMQError as error:
            self.close()
            raise ValueError(f"endpoint {endpoint!r}: {error}") from None

    def close(self) -> None:
        self._socket.disable_monitor()  # First, or libzmq would wait to hand an event to a closed socket.
        self._monitor.close()
        self._socket.close()
        self._context.term()

    def receive(self, timeout: float | None) -> Message | End | None:
        """Returns None once the publisher has closed and all is read. The next call waits for a new one."""
        start = time.monotonic()
        while True:
            if parts := self._take_parts():
                return self._decode(parts)
            # The link's state is older than that look, so after CLOSED nothing is left.
            if self._link is _Link.CLOSED:
                self._link = _Link.WAITING
                return None
            ready = dict(self._poller.poll(_POLL_MILLISECONDS))
            if self._monitor in ready:
                self._update_link()
            elif not ready and timeout is not None and time.monotonic() - start >= timeout:
                what = "no message from" if self._link is _Link.CONNECTED else "no publisher at"
                raise TimeoutError(f"{what} {self._endpoint} for {timeout:g} s")

    def _take_parts(self) -> list[zmq.Frame]:
        """Those of the next message, if one is waiting. `recv_multipart` takes twice as long."""
        try:
            parts = [self._socket.recv(zmq.NOBLOCK, copy=False)]
        except zmq.Again:
            return []
        while parts[-1].more:
            parts.append(self._socket.recv(copy=False))
        return parts

    def _update_link(self) -> None:
        # libzmq reports a disconnection before it has queued the last messages, but the retry after.
        while self._monitor.poll(0):
            event = parse_monitor_message(self._monitor.recv_multipart())["event"]
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._link = _Link.CONNECTED
                self._was_ever_connected = True
                self._hang_ups = 0
            elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise HandshakeError(f"{self._endpoint}: the publisher does not allow this subscriber's key")
            elif event == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL:
                hint = (
                    "does the publisher use CURVE?"
                    if self._has_keys
                    else "if the publisher uses CURVE, give its public key"
                )
                raise HandshakeError(f"{self._endpoint}: the handshake failed; {hint}")
            elif event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL:
                self._note_hang_up()
            elif self._link is _Link.CONNECTED:
                self._link = _Link.CLOSED

    def _note_hang_up(self) -> None:
        """A publisher with another key hangs up. But so does one that is closing, or a tunnel to none."""
        self._hang_ups += 1
        if self._hang_ups != _TELLING_HANG_UPS:
            return
        hint = "is the server key right?" if self._has_keys else "does it use CURVE?"
        problem = f"{self._endpoint}: the other side hangs up during the handshake; {hint}"
        if self._has_keys and not self._was_ever_connected:
            raise HandshakeError(problem)
        logging.getLogger("skysift").warning("%s", problem)

    def _decode(self, parts: Sequence[zmq.Frame]) -> Message | End:
        try:
            if len(parts) < 2:
                raise FormatError("the message has no header")
            header = unpack_header(parts[1].buffer)
            specs = array_specs(header, len(parts) - 2)
            arrays = {spec.name: spec.view(part.buffer) for spec, part in zip(specs, parts[2:])}
            return make_event(header, arrays)
        except FormatError as error:
            raise FormatError(f"{self._endpoint}: {error}") from None


def _address_of(endpoint: str) -> str:
    """Checks what libzmq would not: it wraps a port that is too large, and waits for ever."""
    if re.fullmatch(r"ipc://.+", endpoint):
        return endpoint
    match = re.fullmatch(r"tcp://([^*]+):([0-9]+)", endpoint)
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError(f"endpoint {endpoint!r}: expected tcp://HOST:PORT or ipc://PATH")
    return f"tcp://127.0.0.1:{match[2]}" if match[1] == "localhost" else endpoint


def _curve_options(server_key: str | bytes | None, secret_key: str | bytes | None) -> dict[int, bytes]:
    if server_key is None:
        if secret_key is not None:
            raise ValueError("secret_key needs server_key")
        return {}
    secret = zmq.curve_keypair()[1] if secret_key is None else _checked_key(secret_key, "secret_key")
    return {
        zmq.CURVE_SERVERKEY: _checked_key(server_key, "server_key"),
        zmq.CURVE_SECRETKEY: secret,
        zmq.CURVE_PUBLICKEY: zmq.curve_public(secret),
    }


def _checked_key(key: str | bytes, name: str) -> bytes:
    """The error does not quote the key, which may be secret."""
    text = (key.encode(errors="replace") if isinstance(key, str) else key).removeprefix(BOM_UTF8).strip()
    with suppress(KeyError, struct.error):
        if len(text) == 40 and z85.decode(text):  # type: ignore[no-untyped-call, unused-ignore]
            return text
    raise ValueError(f"{name}: expected a key of 40 characters, as `skysift keygen` makes")
