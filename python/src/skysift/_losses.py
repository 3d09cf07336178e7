"""Follows each topic's sequence numbers, to tell what a program did not get."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

from ._errors import IncompleteError
from ._messages import End, Message, topic_of

_log = logging.getLogger("skysift")

_MAX_LOSSES_LISTED = 10
_SECONDS_BETWEEN_CAMERA_WARNINGS = 60
_MAX_CAMERA_TOPICS = 1 << 16


class _Position(NamedTuple):
    next_sequence: int
    has_ended: bool


class LossTracker:
    """Logs each loss as a warning when it shows, and remembers the first few.

    A camera can be joined at any point, and ends only by being stopped, so neither is a loss.
    """

    def __init__(self, prefixes: Iterable[str] = ()) -> None:
        """`prefixes` were subscribed to. One that never gives a message is most likely misspelt."""
        self._silent_prefixes = set(prefixes) - {""}
        self._files: dict[str, _Position] = {}  # Of unfinished topics only.
        self._cameras: dict[str, _Position] = {}  # Kept after an end, as the next segment goes on from it.
        self._first_losses: list[str] = []
        self._loss_count = 0
        self._camera_log = _SparseLog()

    def observe(self, event: Message | End) -> None:
        topic = topic_of(event)
        has_ended = isinstance(event, End)
        if self._silent_prefixes:
            self._silent_prefixes = {start for start in self._silent_prefixes if not topic.startswith(start)}
        positions = self._cameras if event.live else self._files
        if len(self._cameras) > _MAX_CAMERA_TOPICS:
            self._cameras.clear()  # Those that are still there then look newly joined.

        expected, had_ended = positions.pop(topic, _Position(event.sequence if event.live else 0, False))
        if event.sequence < expected:
            if not had_ended:
                self._report(f"{topic}: began again without having ended", event.live)
            expected = 0
        if event.sequence > expected:
            missed = _count_of(event.sequence - expected, "message")
            self._report(f"{topic}: missed {missed} before sequence {event.sequence}", event.live)

        if event.live or not has_ended:
            positions[topic] = _Position(event.sequence + (0 if has_ended else 1), has_ended)
        if isinstance(event, End) and not event.live and event.status != "complete":
            frames = _count_of(event.frames, "frame")
            self._report(f"{topic}: the source ended as {event.status} after {frames}", live=False)

    def publisher_closed(self) -> None:
        for positions in (self._files, self._cameras):
            for topic, position in positions.items():
                if not position.has_ended:
                    loss = f"{topic}: the publisher went away before the end"
                    self._report(loss, live=positions is self._cameras)
            positions.clear()
        for prefix in sorted(self._silent_prefixes):
            self._report(f"{prefix}: the publisher sent nothing on this topic", live=False)
        self._silent_prefixes.clear()

    def raise_if_incomplete(self) -> None:
        lines = self._first_losses.copy()
        if self._loss_count > len(lines):
            lines.append(f"and {self._loss_count - len(lines)} more")
        if lines:
            raise IncompleteError("\n".join(lines))

    def _report(self, loss: str, live: bool) -> None:
        if live:
            self._camera_log.warn(loss)
        else:
            _log.warning("%s", loss)
        self._loss_count += 1
        if len(self._first_losses) < _MAX_LOSSES_LISTED:
            self._first_losses.append(loss)


class _SparseLog:
    """Logs the first few warnings, and then at most one a minute."""

    def __init__(self) -> None:
        self._count = 0
        self._next_time = 0.0

    def warn(self, text: str) -> None:
        self._count += 1
        if self._count <= _MAX_LOSSES_LISTED:
            _log.warning("%s", text)
        elif time.monotonic() >= self._next_time:
            self._next_time = time.monotonic() + _SECONDS_BETWEEN_CAMERA_WARNINGS
            _log.warning("%s (warning %d of this kind; at most one a minute is listed)", text, self._count)


def _count_of(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
