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

_log = logging.getLogger("skysift")

_MESSAGES_AHEAD = 16
_POLL_MILLISECONDS = 50
_ROUNDS_BETWEEN_PROBES = 600
_PROBE_PATIENCE_MILLISECONDS = 30_000  # So a vanished host is found within a minute.
_ROUNDS_TO_AWAIT_RETRY = 10
_TELLING_HANG_UPS = 5
_LINK_EVENTS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_DISCONNECTED
    | zmq.EVENT_CONNECT_RETRIED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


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
        self._address = _address_of(endpoint)
        curve_options = _curve_options(server_key, secret_key)
        self._endpoint = endpoint
        self._prefixes = [prefix.encode() for prefix in prefixes or [""]]
        self._has_keys = bool(curve_options)
        self._was_ever_connected = False
        self._hang_ups = 0  # Handshakes in a row that the other side broke off.
        self._rounds_without_retry: int | None = None  # Counts from a disconnection until libzmq tries again.
        self._has_warned_of_stranger = False
        self._link = _Link.WAITING
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        self._context.setsockopt(zmq.RCVHWM, 0)  # A full queue of monitor events would block libzmq.

        self._socket = self._context.socket(zmq.SUB)
        self._socket.setsockopt(zmq.RCVHWM, _MESSAGES_AHEAD)
        self._socket.setsockopt(zmq.SNDHWM, 0)  # Subscriptions past this mark would be dropped.
        self._socket.setsockopt(zmq.IPV6, self._address.startswith("tcp://["))
        self._socket.setsockopt(zmq.TCP_MAXRT, _PROBE_PATIENCE_MILLISECONDS)
        for option, key in curve_options.items():
            self._socket.setsockopt(option, key)
        self._monitor = self._socket.get_monitor_socket(_LINK_EVENTS)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)

        for prefix in self._prefixes:  # Subscriptions made before connecting reach the publisher together.
            self._socket.setsockopt(zmq.SUBSCRIBE, prefix)
        try:
            self._socket.connect(self._address)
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
        idle_rounds = 0
        while True:
            if parts := self._take_parts():
                return self._decode(parts)
            # The link's state is older than that look, so after CLOSED nothing is left. But it may be stale.
            if self._link is _Link.CLOSED and not self._monitor.poll(0):
                self._link = _Link.WAITING
                return None
            ready = dict(self._poller.poll(_POLL_MILLISECONDS))
            if self._monitor in ready:
                self._update_link()
            elif not ready:
                if timeout is not None and time.monotonic() - start >= timeout:
                    what = "no message from" if self._link is _Link.CONNECTED else "no publisher at"
                    raise TimeoutError(f"{what} {self._endpoint} for {timeout:g} s")
                idle_rounds += 1
                self._tend_link(idle_rounds)

    def _tend_link(self, idle_rounds: int) -> None:
        if self._link is _Link.CONNECTED and idle_rounds % _ROUNDS_BETWEEN_PROBES == 0:
            # This changes nothing, but the publisher's host must acknowledge it. TCP's keep-alives would also
            # go out while the queue is full. A publisher that has finished resets them, and libzmq then drops
            # what it has not read yet.
            self._socket.setsockopt(zmq.SUBSCRIBE, self._prefixes[0])
        if self._rounds_without_retry is not None:
            self._rounds_without_retry += 1
            if self._rounds_without_retry > _ROUNDS_TO_AWAIT_RETRY:
                self._connect_again()

    def _connect_again(self) -> None:
        """libzmq gives up for good, in silence, on another type of socket or a message beyond its memory."""
        if not self._has_warned_of_stranger:
            self._has_warned_of_stranger = True
            problem = "the other side is no publisher, or its message is too large"
            _log.warning("%s: %s; trying again", self._endpoint, problem)
        self._socket.disconnect(self._address)
        self._socket.connect(self._address)
        self._note_retry()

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
        while self._monitor.poll(0):
            event = parse_monitor_message(self._monitor.recv_multipart())["event"]
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._link = _Link.CONNECTED
                self._was_ever_connected = True
                self._has_warned_of_stranger = False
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
            elif event == zmq.EVENT_DISCONNECTED:
                self._rounds_without_retry = 0
            else:
                self._note_retry()

    def _note_retry(self) -> None:
        """libzmq reports a disconnection before it has queued the last messages, but the retry after."""
        self._rounds_without_retry = None
        if self._link is _Link.CONNECTED:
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
        _log.warning("%s", problem)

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
