"""What programs get: a Message for each frame, and on request an End for each topic."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Message:
    """One stage's output for one frame. `message["xy"]` is short for `message.arrays["xy"]`."""

    stage: str
    source: str
    frame: int
    """Counts the source's decoded frames from 0."""
    time: float
    """Seconds since the source's first frame."""
    sequence: int
    """Counts this stage's messages for this source from 0."""
    width: int
    """Of the source's frame as a player shows it, like `height`."""
    height: int
    file: str | None
    """A still's file name; None for a video."""
    live: bool
    """Whether the source is a camera."""
    received: float | None
    """When a camera's frame arrived, in Unix seconds; None for a file."""
    previous_frame: int | None
    """The frame that `previous` meant, if the stage rests on it."""
    telemetry: dict[str, Any] | None
    """What the aircraft knew: `latitude`, `longitude`, `altitude` and so on. Unknown values have no key."""
    arrays: dict[str, NDArray[Any]] = field(repr=False)
    """Writable, aligned and in C order. They stay valid for as long as they are kept."""
    header: dict[str, Any] = field(repr=False)
    """The header as it was sent, with any keys that have no attribute here."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.arrays:
            raise KeyError(f"stage {self.stage!r} has no array {name!r}; it has {', '.join(self.arrays)}")
        return self.arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self.arrays


@dataclass(frozen=True, eq=False)
class End:
    """Follows a stage's last Message for a source."""

    stage: str
    source: str
    status: Literal["complete", "damaged", "stopped"]
    frames: int
    """How many frames the source gave."""
    sequence: int
    """How many messages the stage sent for it."""
    live: bool
    """Whether the source is a camera, whose status is always "stopped"."""
    header: dict[str, Any] = field(repr=False)


def topic_of(event: Message | End) -> str:
    return f"{event.stage}/{event.source}/"


def prefix_of(topic: str) -> str:
    """Selects a stage, a folder or a source. It ends in a slash, so "features" leaves out "features2"."""
    spelt_out = topic.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return spelt_out.removesuffix("/") + "/" if topic else ""
