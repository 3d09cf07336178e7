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


def exif_of(orientation):
    """EXIF data whose one entry is the orientation, from 1 to 8."""
    return b"MM" + struct.pack(">HIH HHIHH I", 42, 8, 1, 0x0112, 3, 1, orientation, 0, 0)


def with_orientation(jpeg, orientation):
    exif = b"Exif\0\0" + exif_of(orientation)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_of(size, color_type, rows, extra=b""):
    """`extra` are chunks that go before the pixels."""
    return (
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, color_type, 0, 0, 0))
        + extra
        + png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
        + png_chunk(b"IEND", b"")
    )


def filtered_png(samples, color_type, filters):
    """`samples` are (H, W, channels), of 8 or 16 bits. Each row has a filter. The data come in pieces."""
    height, width = samples.shape[:2]
    pixels = samples.astype(samples.dtype.newbyteorder(">")).view(np.uint8).astype(int)
    padded = np.pad(pixels, ((1, 0), (1, 0), (0, 0)))
    left, above, corner = neighbours = np.array([padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
    paeth = np.choose(np.abs(left + above - corner - neighbours).argmin(axis=0), neighbours)
    predictions = [0 * left, left, above, (left + above) // 2, paeth]
    rows = [[kind, *((pixels[y] - predictions[kind % 5][y]) % 256).flat] for y, kind in enumerate(filters)]
    data = zlib.compress(np.uint8(rows).tobytes())
    header = struct.pack(">IIBBBBB", width, height, 8 * samples.itemsize, color_type, 0, 0, 0)
    pieces = [png_chunk(b"IDAT", data[at : at + 999]) for at in range(0, len(data), 999)]
    return b"".join([b"\x89PNG\r\n\x1a\n", png_chunk(b"IHDR", header), *pieces, png_chunk(b"IEND", b"")])


def palette_png(indices, palette):
    return png_of(indices.shape[::-1], 3, indices, png_chunk(b"PLTE", palette.tobytes()))


def turned_png(rgb, orientation):
    return png_of(rgb.shape[1::-1], 2, rgb, png_chunk(b"eXIf", exif_of(orientation)))


def turned_webp(rgb, orientation, prefix=b""):
    """Lossless. Some programs put a JPEG's `prefix` before the EXIF data."""

    def chunk(kind, data):
        return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)

    has_exif = struct.pack("<I", 8)
    size = b"".join((side - 1).to_bytes(3, "little") for side in rgb.shape[1::-1])
    pixels = encode(".webp", rgb, cv2.IMWRITE_WEBP_QUALITY, 101)[12:]
    exif = chunk(b"EXIF", prefix + exif_of(orientation))
    return chunk(b"RIFF", b"WEBP" + chunk(b"VP8X", has_exif + size) + pixels + exif)


def gray_tiff(size, data, orientation=1, compression=1):
    """`data` is its one strip."""
    tags = {256: size[0], 257: size[1], 258: 8, 259: compression, 262: 1, 273: 8, 274: orientation}
    tags |= {277: 1, 278: size[1], 279: len(data)}
    entries = b"".join(
        struct.pack("<HHII", tag, 3 + (value > 65535), 1, value) for tag, value in tags.items()
    )
    return (
        b"II"
        + struct.pack("<HI", 42, 8 + len(data))
        + data
        + struct.pack("<H", len(tags))
        + entries
        + bytes(4)
    )


def write_files(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
