"""A clip's coded frames, for servers that send them as they are. It needs only FFmpeg's command line."""

import itertools
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

TICKS_PER_SECOND = 90_000


@dataclass(frozen=True)
class CodedFrame:
    codec: str  # h264 or hevc
    data: bytes  # In Annex B form. A key frame has the parameter sets.
    shown: int  # In ticks since the first frame was shown,
    due: int  # and since the first was due to be sent.
    duration: int

    @property
    def nal_units(self):
        return [unit.rstrip(b"\0") for unit in self.data.split(b"\0\0\1")[1:]]


def coded_frames(clip):
    """The frames of an H.264 or HEVC file that begins with a key frame, in decoding order."""
    query = ["-select_streams", "v:0", "-show_entries", "stream=codec_name", "-of", "default=nw=1:nk=1"]
    codec = subprocess.check_output(["ffprobe", "-v", "error", *query, f"file:{clip}"], text=True).split()[0]
    copy = ["-map", "0:v:0", "-c", "copy", "-bsf:v", f"{codec}_mp4toannexb"]
    with tempfile.TemporaryDirectory() as folder:
        outputs = [*copy, "-f", "rawvideo", f"{folder}/video", *copy, "-f", "framemd5", "-"]
        command = ["ffmpeg", "-nostdin", "-v", "error", "-i", f"file:{clip}", *outputs]
        listing = subprocess.check_output(command, text=True)
        tick = Fraction(re.search(r"#tb 0: (\S+)", listing)[1]) * TICKS_PER_SECOND
        rows = [line.split(",")[1:5] for line in listing.splitlines() if not line.startswith("#")]
        first_due, first_shown = int(rows[0][0]), int(rows[0][1])
        with Path(folder, "video").open("rb") as video:
            return [
                CodedFrame(
                    codec,
                    video.read(int(size)),
                    shown=round((int(shown) - first_shown) * tick),
                    due=round((int(due) - first_due) * tick),
                    duration=round(int(duration) * tick),
                )
                for due, shown, duration, size in rows
            ]


def looped(clips):
    """The frames of several clips, one clip after the other and for ever, with rising times."""
    start = 0
    for frames in itertools.cycle(clips):
        for frame in frames:
            yield replace(frame, shown=start + frame.shown, due=start + frame.due)
        start += frames[-1].due + frames[-1].duration
