"""Pictures of HDR video must not pass for sRGB."""

import numpy as np
import pytest

from media import ffmpeg
from stills import decode
from videos import video_graph

SIDE = 32
# In linear light with BT.709's primaries, where 1 is the reference white of 203 nits.
PATCHES = np.array([[0.18] * 3, [0.02] * 3, [0.4, 0.1, 0.05], [0.08, 0.3, 0.1], [1] * 3, [4] * 3])
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(nits):
    luminance = nits @ [0.2627, 0.6780, 0.0593] / 1000
    scene = nits / 1000 * luminance[:, None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize(("curve", "tag", "code"), [(pq, "smpte2084", 16), (hlg, "arib-std-b67", 18)])
def test_a_jpeg_is_tone_mapped_and_a_png_is_tagged(program, tmp_path, curve, tag, code):
    signal = curve(203 * PATCHES @ TO_BT2020.T)
    picture = (signal * 65535).astype("<u2")[None].repeat(SIDE, axis=0).repeat(SIDE, axis=1)
    source = f"-f rawvideo -pix_fmt rgb48le -s {SIDE * len(PATCHES)}x{SIDE} -i -"
    coding = "-vf scale=out_color_matrix=bt2020 -pix_fmt yuv444p10le -c:v libx264 -crf 1"
    tags = f"-colorspace bt2020nc -color_primaries bt2020 -color_trc {tag}"
    ffmpeg(source, coding, tags, tmp_path / "hdr.mp4", stdin=picture.tobytes())
    images = {"type": "images", "input": "frame"}
    out = program.run(video_graph(png=images, jpeg=images | {"format": "jpeg"}), tmp_path / "hdr.mp4").out

    png = (out / "hdr.mp4.png.images/frame/000000.png").read_bytes()
    assert b"cICP" + bytes([9, code, 0, 1]) in png
    assert decode(png)[SIDE // 2, SIDE // 2 :: SIDE] == pytest.approx(255 * signal, abs=2)

    shown = decode((out / "hdr.mp4.jpeg.images/frame/000000.jpg").read_bytes())[SIDE // 2, SIDE // 2 :: SIDE]
    srgb = 255 * (1.055 * PATCHES[:4] ** (1 / 2.4) - 0.055)
    assert shown[:4] == pytest.approx(srgb, abs=4)
    white, highlight = shown[4:, 1]
    assert 215 < white < highlight - 10 and highlight < 255
