"""What the tests of watching and resuming share."""

import hashlib
import re
from pathlib import Path

from media import H264, make_clips, texture
from stills import encode

STATE = ".skysift"
SAME_FLIGHT = "-metadata creation_time=2024-05-01T10:00:00Z"  # Such clips are versions of one input.


def make_tiny_clips(folder, options):
    """Returns the bytes of a clip for each name, which is encoded with these further options."""
    make_clips({folder / name: f"{H264} {more}" for name, more in options.items()}, 30, (96, 64))
    return {name: (folder / name).read_bytes() for name in options}


def photo(seed):
    return encode(".jpg", texture(64, 48, seed))


def large_photo(seed):
    """Half of it still begins alike."""
    return encode(".jpg", texture(1280, 960, seed))


def files_in(out):
    """All but the state, by relative path."""
    files = (file.relative_to(out) for file in Path(out).rglob("*") if file.is_file())
    return sorted(str(file) for file in files if file.parts[0] != STATE)


def digests_in(out):
    return {name: hashlib.sha256((out / name).read_bytes()).hexdigest() for name in files_in(out)}


def endings(log):
    """(source, status, frames) for each source that the log says was run."""
    found = re.findall(r"Z (.+): (complete|damaged|stopped), (\d+) frames?$", log, re.MULTILINE)
    return [(source, status, int(frames)) for source, status, frames in found]


def sources_run(log):
    return sorted(source for source, _, _ in endings(log))
