"""Writes telemetry as drones do: subtitles, MISB ST 0601 packets in MPEG-TS, and EXIF."""

import itertools
import struct

from coded_video import TICKS_PER_SECOND

KLV_KEY = bytes.fromhex("060e2b34020b01010e01030101000000")
VIDEO_PID, KLV_PID, PMT_PID = 0x100, 0x101, 0x1000


def latitude_of(frame):
    """The flight of the tests."""
    return 11 + frame / 1000


def srt(texts, seconds):
    """Cues of `seconds` each, with their times cut to milliseconds as DJI's are."""

    def clock(index):
        whole, milliseconds = divmod(int(index * seconds * 1000 + 1e-6), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"

    return "".join(f"{n + 1}\n{clock(n)} --> {clock(n + 1)}\n{text}\n\n" for n, text in enumerate(texts))


def bracket_cue(latitude, longitude=111.25):
    position = f"[latitude: {latitude:.6f}] [longitude: {longitude:.6f}] [rel_alt: 42.500 abs_alt: 122.500]"
    return f'<font size="28">FrameCnt: 7, DiffTime: 40ms\n2025-03-04 09:10:11.200\n{position} </font>'


def klv_packet(latitude, longitude=111.25):
    items = {
        2: struct.pack(">Q", 1_700_000_000_000_000),
        3: b"a long name, so that the length takes two bytes " * 4,
        13: struct.pack(">i", round(latitude / 90 * (2**31 - 1))),
        14: struct.pack(">i", round(longitude / 180 * (2**31 - 1))),
    }

    def length(size):
        return bytes([size] if size < 128 else [0x81, size])

    body = b"".join(bytes([tag]) + length(len(value)) + value for tag, value in items.items()) + b"\1\2"
    packet = KLV_KEY + length(len(body) + 2) + body
    checksum = sum(packet[0::2]) * 256 + sum(packet[1::2])
    return packet + struct.pack(">H", checksum % 2**16)


class TransportStream:
    """H.264 with a KLV stream. Synchronous KLV has timestamps, and a header before each packet."""

    def __init__(self, synchronous, first_timestamp=900_000):
        self.data = bytearray()
        self._synchronous, self._first = synchronous, first_timestamp
        self._counters = {pid: itertools.count() for pid in (0, PMT_PID, VIDEO_PID, KLV_PID)}
        label = b"\x26\x09\x01\x00\xffKLVA\x00\x0f" if synchronous else b"\x05\x04KLVA"
        streams = struct.pack(">BHH", 0x1B, 0xE000 | VIDEO_PID, 0xF000)
        streams += struct.pack(">BHH", 0x15 if synchronous else 6, 0xE000 | KLV_PID, 0xF000 | len(label))
        self._add_table(0, 0, struct.pack(">HH", 1, 0xE000 | PMT_PID))
        self._add_table(PMT_PID, 2, struct.pack(">HH", 0xE000 | VIDEO_PID, 0xF000) + streams + label)

    def add_frame(self, frame):
        delay = TICKS_PER_SECOND // 5  # More than frames are reordered by.
        stamps = self._stamp(3, frame.shown) + self._stamp(1, frame.due - delay)
        self._add(VIDEO_PID, b"\0\0\1\xe0\0\0\x80\xc0\x0a" + stamps + b"\0\0\0\1\x09\xf0" + frame.data)

    def add_klv(self, packet, ticks):
        if self._synchronous:
            cell = struct.pack(">BBBH", 0, 0, 0xDF, len(packet)) + packet
            stream, rest = b"\xfc", b"\x84\x80\x05" + self._stamp(2, ticks) + cell
        else:
            stream, rest = b"\xbd", b"\x84\0\0" + packet
        self._add(KLV_PID, b"\0\0\1" + stream + struct.pack(">H", len(rest)) + rest)

    def _stamp(self, kind, ticks):
        ticks = (self._first + ticks) % 2**33
        parts = kind << 4 | ticks >> 30 << 1 | 1, ticks >> 14 & 0xFFFE | 1, ticks << 1 & 0xFFFE | 1
        return struct.pack(">BHH", *parts)

    def _add_table(self, pid, kind, body):
        table = struct.pack(">BHHBBB", kind, 0xB000 | len(body) + 9, 1, 0xC1, 0, 0) + body
        crc = 0xFFFFFFFF
        for byte in table:
            crc ^= byte << 24
            for _ in range(8):
                crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
        self._add(pid, (b"\0" + table + struct.pack(">I", crc)).ljust(184, b"\xff"))

    def _add(self, pid, payload):
        for at in range(0, len(payload), 184):
            part = payload[at : at + 184]
            spare = 184 - len(part)
            stuffing = (bytes([max(spare - 1, 0), 0]) + b"\xff" * spare)[:spare]
            control = (0x30 if spare else 0x10) | next(self._counters[pid]) % 16
            self.data += struct.pack(">BHB", 0x47, (at == 0) << 14 | pid, control) + stuffing + part


def tiff_directories(order, start, first, exif, gps):
    """The three directories of tags, for the offset `start` of TIFF data with this byte order, < or >.

    A value is text, a 16-bit or 32-bit number, one byte, or a list of fractions.
    """

    def directory(tags, at):
        entries, values = b"", b""
        for tag, value in sorted(tags.items()):
            if isinstance(value, str):
                kind, count, data = 2, len(value) + 1, value.encode() + b"\0"
            elif isinstance(value, bytes):
                kind, count, data = 1, 1, value
            elif isinstance(value, list):
                kind, count, data = 5, len(value), b"".join(struct.pack(f"{order}II", *f) for f in value)
            elif tag in (0x8769, 0x8825) or value > 0xFFFF:
                kind, count, data = 4, 1, struct.pack(f"{order}I", value)
            else:
                kind, count, data = 3, 1, struct.pack(f"{order}H", value)
            if len(data) > 4:
                offset = at + 6 + 12 * len(tags) + len(values)
                values, data = values + data, struct.pack(f"{order}I", offset)
            entries += struct.pack(f"{order}HHI4s", tag, kind, count, data)
        return struct.pack(f"{order}H", len(tags)) + entries + bytes(4) + values

    exif_at = start + len(directory(first | {0x8769: 0, 0x8825: 0}, start))
    gps_at = exif_at + len(directory(exif, exif_at))
    linked = first | {0x8769: exif_at, 0x8825: gps_at}
    return directory(linked, start) + directory(exif, exif_at) + directory(gps, gps_at)
