"""The frames that FFmpeg's command line makes of the whole clips, as the reference for ours."""

import numpy as np

from clips import WHOLE
from media import ffmpeg

PIXEL_FORMATS = {"gray": ("gray", ()), "frame": ("rgb24", (3,))}
EXACT = "accurate_rnd+full_chroma_int+full_chroma_inp+bitexact"
TO_SQUARE_PIXELS = f"scale=iw*sar:ih:flags=bilinear+{EXACT}"


class Reference:
    def __init__(self, clips, folder):
        """Decodes all clips in one process, since some hosts are slow to start one."""
        self._folder = folder
        inputs, outputs = [], []
        for index, name in enumerate(WHOLE):
            inputs += ["-threads 1 -i", clips / name]
            for stage, (pixel_format, _) in PIXEL_FORMATS.items():
                filters = f"scale=flags=neighbor+{EXACT},format={pixel_format},{TO_SQUARE_PIXELS}"
                options = f"-map {index}:v -vf {filters} -noautoscale -fps_mode passthrough -threads 1"
                outputs += [f"{options} -f rawvideo -pix_fmt {pixel_format}", folder / f"{name}.{stage}"]
        ffmpeg("-filter_threads 1", *inputs, *outputs)

    def images(self, name, stage):
        shapes = [(height, width, *PIXEL_FORMATS[stage][1]) for width, height in WHOLE[name].sizes]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        *frames, rest = np.split(np.fromfile(self._folder / f"{name}.{stage}", np.uint8), ends)
        assert rest.size == 0
        return [frame.reshape(shape) for frame, shape in zip(frames, shapes, strict=True)]
