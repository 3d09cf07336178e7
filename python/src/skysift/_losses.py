"""Follows each topic's sequence numbers, to tell what a program did not get."""

from __future__ import annotations

import logging

from ._errors import IncompleteError
from ._messages import End, Message, topic_of

_log = logging.getLogger("skysift")

_MAX_LOSSES_LISTED = 10


class LossTracker:
    """Logs each loss as a warning when it shows, and remembers the first few."""

    def __init__(self) -> None:
        self._next_sequence: dict[str, int] = {}  # Of unfinished topics only.
        self._first_losses: list[str] = []
        self._loss_count = 0

    def observe(self, event: Message | End) -> None:
        topic = topic_of(event)
        expected = self._next_sequence.pop(topic, 0)
        if event.sequence < expected:
            self._report(f"{topic}: began again without having ended")
            expected = 0
        if event.sequence > expected:
            missed = _count_of(event.sequence - expected, "message")
            self._report(f"{topic}: missed {missed} before sequence {event.sequence}")

        if isinstance(event, Message):
            self._next_sequence[topic] = event.sequence + 1
        elif event.status != "complete":
            frames = _count_of(event.frames, "frame")
            self._report(f"{topic}: the source ended as {event.status} after {frames}")

    def publisher_closed(self) -> None:
        for topic in self._next_sequence:
            self._report(f"{topic}: the publisher went away before the end")
        self._next_sequence.clear()

    def raise_if_incomplete(self) -> None:
        lines = self._first_losses.copy()
        if self._loss_count > len(lines):
            lines.append(f"and {self._loss_count - len(lines)} more")
        if lines:
            raise IncompleteError("\n".join(lines))

    def _report(self, loss: str) -> None:
        _log.warning("%s", loss)
        self._loss_count += 1
        if len(self._first_losses) < _MAX_LOSSES_LISTED:
            self._first_losses.append(loss)


def _count_of(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
