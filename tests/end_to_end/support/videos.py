"""Reads the video sink's files, with FFmpeg's command line."""

import functools
import json
import re
import subprocess

import cv2
import numpy as np

from media import ffmpeg
from playback import EXACT


def video_graph(stages=None, **sinks):
    """Each sink is of the type video, unless its settings name another."""
    sinks = {name: {"type": "video"} | settings for name, settings in sinks.items()}
    return json.dumps({"sinks": sinks} | ({"stages": stages} if stages else {}))


PLAIN = video_graph(out={"input": "frame"})


def probe(path, entries, streams="v"):
    query = ["-select_streams", streams, "-show_entries", entries, "-of", "json"]
    return json.loads(subprocess.check_output(["ffprobe", "-v", "error", *query, f"file:{path}"]))


def stream_of(path, streams="v"):
    (stream,) = probe(path, "stream", streams)["streams"]
    return stream


@functools.cache
def shape_of_segment(path):
    """Its frames, width and height. This is quick enough to ask while a camera runs."""
    video = cv2.VideoCapture(str(path))
    keys = cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    return tuple(int(video.get(key)) for key in keys)


def times_of(path):
    """When each picture is shown."""
    packets = probe(path, "packet=pts_time,flags")["packets"]
    return sorted(float(packet["pts_time"]) for packet in packets if "D" not in packet["flags"])


def pictures_of(path):
    """In RGB, by the stream's own tags."""
    conversion = (
        f"-vf scale=flags=neighbor+{EXACT} -fps_mode passthrough -f image2pipe -c:v ppm -pix_fmt rgb24 -"
    )
    raw = ffmpeg("-i", path, conversion)
    header = re.match(rb"P6\n(\d+) (\d+)\n255\n", raw)
    width, height = map(int, header.groups())
    files = np.frombuffer(raw, np.uint8).reshape(-1, header.end() + height * width * 3)
    return files[:, header.end() :].reshape(-1, height, width, 3)


def last_pictures_of(paths, size):
    """As `pictures_of`, of videos of one size and length. Starting FFmpeg costs more than decoding them."""
    inputs = [word for path in paths for word in ("-i", path)]
    each = "".join(f"[{n}]scale=flags=neighbor+{EXACT},format=rgb24[{n}x];" for n in range(len(paths)))
    stack = "".join(f"[{n}x]" for n in range(len(paths))) + f"vstack={len(paths)}"
    raw = ffmpeg(*inputs, f"-filter_complex {each}{stack} -f rawvideo -")
    return np.frombuffer(raw, np.uint8).reshape(-1, len(paths), size[1], size[0], 3)[-1]
