"""The graphs and interfaces that are timed as whole processes."""

import json
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import process_peers as others
from inputs import Input

CLIENT = """
import sys, skysift
count = sum(1 for message in skysift.subscribe(sys.argv[1]) if message.arrays and message.stage == "features")
print("The client took", count)
"""
DISPARITY = 32


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def sets(**values):
    return [f"--set={path.replace('__', '.')}={value}" for path, value in values.items()]


def only_sink(settings, **stages):
    """The graph `features` with another sink. Stages that it does not read are not run."""
    return ["features", *sets(sinks=f"{{out: {{{settings}}}}}", **stages)]


def views_of(spec, left, right):
    """Makes a rig's two views from one picture, as of a wall."""
    crop = f"type: crop, input: gray, width: {spec.width - DISPARITY}"
    return sets(**{f"stages__{left}": f"{{{crop}}}", f"stages__{right}": f"{{{crop}, x: {DISPARITY}}}"})


def depth_graph(spec, scratch):
    width = spec.width - DISPARITY
    lens, bend = [width, 0, width / 2, 0, width, spec.height / 2, 0, 0, 1], [-0.01, 0, 0, 0, 0]
    rig = scratch / "rig.json"
    rig.write_text(
        json.dumps({"M1": lens, "M2": lens, "D1": bend, "D2": bend, "R": [0, 0, 0], "T": [-0.2, 0, 0]})
    )
    return ["depth", "--calibration", rig, *views_of(spec, "raw_left", "raw_right")]


@dataclass(frozen=True)
class Workload:
    name: str
    graph: list | Callable[[Input, object], list]  # The arguments of `run`, or what makes them.
    peers: dict = field(default_factory=dict)
    limits: dict = field(default_factory=dict)
    endpoint: str | None = None  # The Python client subscribes here.
    takes_photos: bool = True

    @property
    def writes_pictures(self):
        return self.name.endswith(("/video", "/jpeg", "/png"))

    def alone(self):
        return replace(self, peers={}, limits={})

    def arguments(self, spec, scratch):
        return self.graph(spec, scratch) if callable(self.graph) else self.graph

    def companions(self):
        return [[sys.executable, "-c", CLIENT, self.endpoint]] if self.endpoint else []


ENDPOINT = f"tcp://127.0.0.1:{free_port()}"
PUBLISH = f'type: zeromq, bind: "{ENDPOINT}", input: '
MATCHING = {
    "stages__matches": "{type: match, input: [previous(features), features]}",
    "stages__motion": "{type: motion, input: matches}",
}
DECODING = {"decoding alone": others.decoding}
TRANSCODING = {"FFmpeg": others.transcoding}

WORKLOADS = [
    Workload("features/python", only_sink(PUBLISH + "features"), limits=DECODING, endpoint=ENDPOINT),
    Workload("features/recording", ["features"]),
    Workload(
        "doubled/recording", ["features", *sets(stages__features__upscale="true")], {"OpenCV": others.sift}
    ),
    Workload(
        "matching/python", only_sink(PUBLISH + "[features, matches, motion]", **MATCHING), endpoint=ENDPOINT
    ),
    Workload("mapping/colmap", ["mapping"]),
    Workload("frame/video", only_sink("type: video, input: frame"), limits=TRANSCODING, takes_photos=False),
    Workload("frame/jpeg", only_sink("type: images, input: frame, format: jpeg"), {"OpenCV": others.jpegs}),
    Workload("frame/png", only_sink("type: images, input: frame"), {"OpenCV": others.pngs}),
    Workload("stabilize/video", ["stabilize"], {"vid.stab": others.vid_stab}, takes_photos=False),
    Workload("retarget/video", ["retarget"], takes_photos=False),
    Workload("flow/video", ["flow"], takes_photos=False),
    Workload(
        "stereo/video", lambda spec, _: ["stereo", *views_of(spec, "left", "right")], takes_photos=False
    ),
    Workload("depth/video", depth_graph, takes_photos=False),
]
