"""The land, the flights and the settings that the tests of mapping share."""

import numpy as np

from surveys import (
    Land,
    line,
    made_up_ground,
)

GROUND = made_up_ground((1300, 1000))
HILLS = Land(GROUND)
FEW_FEATURES = ["--set", "stages.features.max_keypoints=400"]
# Two flight lines, of which the second is flown back.
OUT_AND_BACK = line((250, 200), (550, 200), 16), line((550, 280), (250, 280), 16, np.pi)
ROW = line((250, 200), (490, 200), 4)


def sink_options(**options):
    return [word for key, value in options.items() for word in ("--set", f"sinks.project.{key}={value}")]


def pictures_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jpg")}
