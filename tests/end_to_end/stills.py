"""Writes still pictures, also in forms that OpenCV does not write."""

import struct
import zlib

import cv2
import numpy as np


def encode(extension, picture, *options):
    """`picture` is gray, RGB or RGBA."""
    if picture.ndim == 3:
        picture = picture[..., [2, 1, 0, 3][: picture.shape[2]]]
    written, data = cv2.imencode(extension, picture, options)
    assert written
    return data.tobytes()


def decode(data):
    """OpenCV's reading of a file, upright and in RGB."""
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def with_orientation(jpeg, orientation):
    """Adds an EXIF segment whose one entry is the orientation, from 1 to 8."""
    exif = b"Exif\0\0MM" + struct.pack(">HIH HHIHH I", 42, 8, 1, 0x0112, 3, 1, orientation, 0, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def palette_png(indices, palette):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width = indices.shape
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0))
        + chunk(b"PLTE", palette.tobytes())
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in indices)))
        + chunk(b"IEND", b"")
    )


def write_files(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
