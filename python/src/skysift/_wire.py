"""Turns a header and the bytes of its arrays into a Message or an End."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack  # type: ignore[import-untyped, unused-ignore]
import numpy as np
from numpy.typing import NDArray

from ._errors import FormatError
from ._messages import End, Message

VERSION = 1
MAX_HEADER_BYTES = 1 << 20

_UNPACK_OPTIONS = {"max_array_len": 4096, "max_map_len": 4096, "unicode_errors": "backslashreplace"}
_NOT_A_MAP = "the header is not a MessagePack map"
_DTYPES = {
    dtype.name: dtype
    for dtype in map(np.dtype, ("u1", "<u2", "<u4", "<u8", "i1", "<i2", "<i4", "<i8", "<f2", "<f4", "<f8"))
}


class ArraySpec(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: list[int]

    def check_size(self, size: int) -> None:
        expected = math.prod(self.shape) * self.dtype.itemsize
        if size != expected:
            raise FormatError(f"array {self.name!r} has {size} bytes, but the header says {expected}")

    def view(self, data: memoryview) -> NDArray[Any]:
        self.check_size(data.nbytes)
        try:
            array: NDArray[Any] = np.ndarray(self.shape, self.dtype, data)
        except ValueError:  # More or longer dimensions than NumPy takes.
            raise _invalid("shape") from None
        # libzmq leaves parts of a few kilobytes wherever they fell in its receive buffer.
        return array if array.flags.behaved else array.copy()


class HeaderUnpacker:
    """Finds a header at the front of bytes that come in pieces."""

    def __init__(self) -> None:
        self._unpacker = msgpack.Unpacker(read_size=4096, max_buffer_size=MAX_HEADER_BYTES, **_UNPACK_OPTIONS)
        self._fed = 0

    def feed(self, piece: bytes) -> tuple[dict[str, Any] | None, int]:
        """Returns the header if it is whole now, and how many bytes of `piece` belong to it."""
        if self._fed + len(piece) > MAX_HEADER_BYTES:
            raise FormatError("the header is too long")
        try:
            self._unpacker.feed(piece)
            header = self._unpacker.unpack()
        except msgpack.OutOfData:
            self._fed += len(piece)
            return None, len(piece)
        except (ValueError, OverflowError):
            raise FormatError(_NOT_A_MAP) from None
        return _checked(header), self._unpacker.tell() - self._fed


def unpack_header(data: memoryview) -> dict[str, Any]:
    if data.nbytes > MAX_HEADER_BYTES:
        raise FormatError("the header is too long")
    try:
        header = msgpack.unpackb(data, **_UNPACK_OPTIONS)
    except (ValueError, OverflowError):
        raise FormatError(_NOT_A_MAP) from None
    return _checked(header)


def array_specs(header: dict[str, Any], count: int) -> list[ArraySpec]:
    """The header's arrays, given that `count` of them follow it."""
    specs = [_array_spec(entry) for entry in _field(header, "arrays", list)]
    if len(specs) != count:
        raise FormatError("the number of arrays is not what the header says")
    return specs


def make_event(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Message | End:
    stage, source = _field(header, "stage", str), _field(header, "source", str)
    sequence = _field(header, "sequence", int)
    live = _optional_field(header, "live", bool) or False
    if _choice(header, "event", ("frame", "end")) == "end":
        status = _choice(header, "status", ("complete", "damaged", "stopped"))
        return End(stage, source, status, _field(header, "frames", int), sequence, live, header)
    return Message(
        stage=stage,
        source=source,
        frame=_field(header, "frame", int),
        time=_field(header, "time", float),
        sequence=sequence,
        width=_field(header, "width", int),
        height=_field(header, "height", int),
        file=_optional_field(header, "file", str),
        live=live,
        received=_optional_field(header, "received", float),
        previous_frame=_optional_field(header, "previous_frame", int),
        telemetry=_optional_field(header, "telemetry", dict),
        arrays=arrays,
        header=header,
    )


def _checked(header: object) -> dict[str, Any]:
    if not isinstance(header, dict):
        raise FormatError(_NOT_A_MAP)
    version = _field(header, "version", int)
    if version > VERSION:
        raise FormatError(
            f"the format is version {version}, and this package reads version {VERSION}; use a newer one"
        )
    if version != VERSION:
        raise _invalid("version")
    return header


def _array_spec(entry: object) -> ArraySpec:
    if not isinstance(entry, dict):
        raise _invalid("arrays")
    dtype = _DTYPES.get(_field(entry, "dtype", str))
    if dtype is None:
        raise _invalid("dtype")
    shape = _field(entry, "shape", list)
    for length in shape:
        if type(length) is not int or length < 0:
            raise _invalid("shape")
    return ArraySpec(_field(entry, "name", str), dtype, shape)


def _field(mapping: dict[str, Any], key: str, kind: type) -> Any:
    value = mapping.get(key)
    if type(value) is not kind:
        raise _invalid(key)
    return value


def _optional_field(mapping: dict[str, Any], key: str, kind: type) -> Any:
    return _field(mapping, key, kind) if key in mapping else None


def _choice(mapping: dict[str, Any], key: str, words: Sequence[str]) -> Any:
    if mapping.get(key) not in words:
        raise _invalid(key)
    return mapping[key]


def _invalid(key: str) -> FormatError:
    return FormatError(f'the header has no valid "{key}"')
