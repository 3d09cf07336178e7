"""The two ways to get messages."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import closing
from typing import Literal, overload

from ._losses import LossTracker
from ._messages import End, Message, prefix_of
from ._recording import read_events


@overload
def subscribe(
    endpoint: str,
    *topics: str,
    follow: bool = ...,
    timeout: float | None = ...,
    ends: Literal[False] = ...,
    strict: bool = ...,
    server_key: str | bytes | None = ...,
    secret_key: str | bytes | None = ...,
) -> Generator[Message, None, None]: ...
@overload
def subscribe(
    endpoint: str,
    *topics: str,
    follow: bool = ...,
    timeout: float | None = ...,
    ends: bool,
    strict: bool = ...,
    server_key: str | bytes | None = ...,
    secret_key: str | bytes | None = ...,
) -> Generator[Message | End, None, None]: ...
def subscribe(
    endpoint: str,
    *topics: str,
    follow: bool = False,
    timeout: float | None = None,
    ends: bool = False,
    strict: bool = True,
    server_key: str | bytes | None = None,
    secret_key: str | bytes | None = None,
) -> Generator[Message | End, None, None]:
    """Yields a publisher's messages, until it has closed and all of them are read.

    It connects when the first message is asked for, and waits for a publisher that is not there yet.
    Gaps, damaged or stopped files, and topics that had no end or no message at all are logged as warnings.

    Args:
        endpoint: "tcp://HOST:PORT" or "ipc://PATH".
        topics: Each is "STAGE", "STAGE/FOLDER" or "STAGE/SOURCE". None means all.
        follow: When the publisher closes, wait for the next one.
        timeout: The longest wait for any one message, in seconds.
        ends: Also yield each topic's End.
        strict: Raise IncompleteError after the last message if there were such warnings.
        server_key: The publisher's public key, if it uses CURVE.
        secret_key: This subscriber's own. Without it, a pair is made for this subscription.

    Raises:
        IncompleteError: See `strict`.
        FormatError: A message is not skysift's, or is of a newer version.
        HandshakeError: A key is wrong, missing or not allowed.
        TimeoutError: See `timeout`.
        ValueError: The endpoint or a key is malformed.
    """
    from ._subscriber import Subscriber  # Here, so that reading recordings works without pyzmq.

    if not all(isinstance(topic, str) for topic in topics):
        raise TypeError('give each topic as a string of its own: subscribe(endpoint, "gray", "features")')

    prefixes = [prefix_of(topic) for topic in topics]
    losses = LossTracker(prefixes)
    with closing(Subscriber(endpoint, prefixes, server_key, secret_key)) as subscriber:
        while True:
            event = subscriber.receive(timeout)
            if event is None:
                losses.publisher_closed()
                if follow:
                    continue
                break
            losses.observe(event)
            if ends or isinstance(event, Message):
                yield event
    if strict:
        losses.raise_if_incomplete()


@overload
def read(
    path: str | os.PathLike[str], *, ends: Literal[False] = ..., strict: bool = ...
) -> Generator[Message, None, None]: ...
@overload
def read(
    path: str | os.PathLike[str], *, ends: bool, strict: bool = ...
) -> Generator[Message | End, None, None]: ...
def read(
    path: str | os.PathLike[str], *, ends: bool = False, strict: bool = True
) -> Generator[Message | End, None, None]:
    """Yields a recording's messages, one at a time. Gaps and a damaged source are logged as warnings.

    Args:
        path: A file that a `record` sink wrote, or a folder of them, such as a camera's.
        ends: Also yield each topic's End.
        strict: Raise IncompleteError after the last message if there were such warnings.

    Raises:
        IncompleteError: See `strict`.
        FormatError: The file is cut short, corrupt, of a newer version or no recording.
        OSError: The file cannot be read.
    """
    losses = LossTracker()
    with closing(read_events(path)) as events:
        for event in events:
            losses.observe(event)
            if ends or isinstance(event, Message):
                yield event
    if strict:
        losses.raise_if_incomplete()
