"""Reads a recording. The framing is parsed here, so that each array goes straight into its own memory."""

from __future__ import annotations

import itertools
import os
from collections.abc import Generator, Iterator
from io import BufferedReader
from typing import Any

import numpy as np

from ._errors import FormatError
from ._messages import End, Message, topic_of
from ._wire import MAX_HEADER_BYTES, HeaderUnpacker, array_specs, make_event

_CUT_SHORT = "the recording is cut short"
_NO_RECORD = "not a skysift recording"

# For each MessagePack tag of a type: the length that it stands for, and the bytes of length that follow it.
_ARRAY_TAGS = {0x90 + length: (length, 0) for length in range(16)} | {0xDC: (0, 2), 0xDD: (0, 4)}
_TEXT_TAGS = {0xA0 + length: (length, 0) for length in range(32)} | {0xD9: (0, 1), 0xDA: (0, 2), 0xDB: (0, 4)}
_BINARY_TAGS = {0xC4: (0, 1), 0xC5: (0, 2), 0xC6: (0, 4)}


def read_events(path: str | os.PathLike[str]) -> Generator[Message | End, None, None]:
    """Of a recording, or of all below a folder in the order of their names."""
    if not os.path.isdir(path):
        yield from _read_file(path)
        return
    found_any = False
    for recording in _find_recordings(path):
        found_any = True
        yield from _read_file(recording)
    if not found_any:
        raise FormatError(f"{os.fspath(path)}: the folder has no recordings")


def _find_recordings(folder: str | os.PathLike[str]) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: os.fsencode(entry.name)):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _find_recordings(entry.path)
        elif entry.name.endswith(".msgpack"):
            yield entry.path


def _read_file(path: str | os.PathLike[str]) -> Generator[Message | End, None, None]:
    unfinished: set[str] = set()
    with open(path, "rb", buffering=8192) as file:
        assert isinstance(file, BufferedReader)
        for count in itertools.count():
            try:
                if not file.peek(1):
                    _check_ending(count, unfinished)
                    return
                event = _read_record(file)
            except FormatError as error:
                place = f" after message {count}:" if count else ""
                raise FormatError(f"{os.fspath(path)}:{place} {error}") from None
            if isinstance(event, End):
                unfinished.discard(topic_of(event))
            else:
                unfinished.add(topic_of(event))
            yield event


def _check_ending(count: int, unfinished: set[str]) -> None:
    if count == 0:
        raise FormatError("the file is empty")
    if unfinished:
        raise FormatError(f"{_CUT_SHORT}: {min(unfinished)} has no end")


def _read_record(file: BufferedReader) -> Message | End:
    parts = _read_length(file, _ARRAY_TAGS)
    if parts < 2:
        raise FormatError(_NO_RECORD)
    topic_bytes = _read_length(file, _TEXT_TAGS)
    if topic_bytes > MAX_HEADER_BYTES:
        raise FormatError(_NO_RECORD)
    _read_exactly(file, topic_bytes)

    header = _read_header(file)
    arrays = {}
    for spec in array_specs(header, parts - 2):
        size = _read_length(file, _BINARY_TAGS)
        spec.check_size(size)
        data = np.empty(size, np.uint8).data  # Takes memory only as the file fills it.
        if file.readinto(data) != size:
            raise FormatError(_CUT_SHORT)
        arrays[spec.name] = spec.view(data)
    return make_event(header, arrays)


def _read_header(file: BufferedReader) -> dict[str, Any]:
    unpacker = HeaderUnpacker()
    while piece := file.peek(1):
        header, used = unpacker.feed(piece)
        file.read(used)
        if header is not None:
            return header
    raise FormatError(_CUT_SHORT)


def _read_length(file: BufferedReader, tags: dict[int, tuple[int, int]]) -> int:
    tag = _read_exactly(file, 1)[0]
    if tag not in tags:
        raise FormatError(_NO_RECORD)
    length, length_bytes = tags[tag]
    return length + int.from_bytes(_read_exactly(file, length_bytes), "big")


def _read_exactly(file: BufferedReader, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise FormatError(_CUT_SHORT)
    return data
