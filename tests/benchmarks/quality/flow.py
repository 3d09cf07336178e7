"""Measures the mean end-point error of `flow` beside OpenCV's DIS at its medium preset, in pixels.

    flow.py SKYSIFT SCENE...

A SCENE is a Middlebury flow folder (frame10.png, frame11.png, flow10.flo), a Middlebury stereo folder
(imL.png, imR.png, groundtruth.png, info.txt), or an aerial photo, from which several flights are rendered.
Every pixel with known flow counts, even if it is hidden or leaves the picture. `seen` leaves out the latter.
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import skysift

GRAPH = """
stages:
  gray:     {type: grayscale, input: frame}
  fast:     {type: flow, input: [previous(gray), gray], quality: fast}
  accurate: {type: flow, input: [previous(gray), gray]}
sinks:
  archive:  {type: record, input: [fast, accurate]}
"""
MARGIN = 100  # Of the photo around the second picture, for the first to come from.


@dataclass
class Flight:
    shift: tuple[float, float]
    degrees: float = 0.2
    zoom: float = 1
    tilt: float = 0  # The ground at the top moves less by this share.
    relief: float = 0  # Hills move more by about this share.
    contrast: float = 1
    gain: float = 1  # Of the second picture.
    water: float = 0  # The share of the ground that is one gray.
    noise: float = 2


FLIGHTS = {
    "hover": Flight((0.6, -0.3), degrees=0.02),
    "cruise": Flight((3, 14), relief=0.05),
    "60 px": Flight((-36, 48), degrees=0.5, relief=0.03),
    "60 px, oblique": Flight((5, 60), zoom=1.02, tilt=0.5),
    "turn": Flight((4, 2), degrees=-3),
    "exposure x0.5": Flight((17, -9), gain=0.5),
    "exposure x1.6": Flight((17, -9), gain=1.6),
    "haze": Flight((-11, 30), contrast=0.15, noise=1),
    "water, 60 px": Flight((58, 15), water=0.6),
}


def read_gray(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)


def true_flow(flight, width, height, random):
    y, x = np.mgrid[:height, :width]
    from_centre = (x - width / 2) + 1j * (y - height / 2)
    hills = cv2.resize(random.normal(size=(7, 12)), (width, height), interpolation=cv2.INTER_CUBIC)
    nearness = 1 + flight.relief * hills - flight.tilt * (1 - y / height)
    turn = flight.zoom * np.exp(1j * np.radians(flight.degrees))
    flow = (turn - 1) * from_centre + complex(*flight.shift) * nearness
    return np.dstack([flow.real, flow.imag]).astype(np.float32)


def render(photo, flight):
    """Two pictures of at most 1920x1080, and the flow between them."""
    random = np.random.default_rng(0)
    width, height = min(1920, photo.shape[1] - 2 * MARGIN), min(1080, photo.shape[0] - 2 * MARGIN)
    ground = photo[: height + 2 * MARGIN, : width + 2 * MARGIN].astype(np.float32)
    ground = 128 + (ground - 128) * flight.contrast
    y, x = np.mgrid[: ground.shape[0], : ground.shape[1]].astype(np.float32)
    if flight.water:
        wetness = np.clip((flight.water * ground.shape[0] + 50 * np.sin(x / 130) - y) / 4, 0, 1)
        ground += (70 - ground) * wetness

    flow = true_flow(flight, width, height, random)
    view = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    first = cv2.remap(ground, x[view] + flow[..., 0], y[view] + flow[..., 1], cv2.INTER_LANCZOS4)
    first, second = (
        (picture + random.normal(0, flight.noise, picture.shape)).round().clip(0, 255).astype(np.uint8)
        for picture in (first, ground[view] * flight.gain)
    )
    return first, second, flow


def pairs_of(scene):
    """Each pair's name, its pictures, and its flow, with NaN where that is unknown."""
    if (scene / "flow10.flo").is_file():
        flow = cv2.readOpticalFlow(str(scene / "flow10.flo"))
        flow[np.abs(flow) > 1e8] = np.nan
        yield scene.name, read_gray(scene / "frame10.png"), read_gray(scene / "frame11.png"), flow
    elif scene.is_dir():
        disparity = read_gray(scene / "groundtruth.png") / np.loadtxt(scene / "info.txt", ndmin=1)[0]
        disparity[disparity == 0] = np.nan
        flow = np.dstack([-disparity, 0 * disparity])
        yield scene.name, read_gray(scene / "imL.png"), read_gray(scene / "imR.png"), flow
    else:
        photo = read_gray(scene)
        for name, flight in FLIGHTS.items():
            yield name, *render(photo, flight)


def skysift_flows(program, first, second):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.yaml").write_text(GRAPH)
        (folder / "pair").mkdir()
        cv2.imwrite(str(folder / "pair/0.png"), first)
        cv2.imwrite(str(folder / "pair/1.png"), second)
        command = [program, "run", folder / "graph.yaml", folder / "pair", "--out", folder / "out"]
        subprocess.run(command, check=True, capture_output=True)
        return {message.stage: message["offsets"] for message in skysift.read(folder / "out/pair.msgpack")}


def errors_of(flow, truth):
    """The mean over all known pixels, and over those that stay in the picture."""
    height, width = truth.shape[:2]
    y, x = np.mgrid[:height, :width] + truth.transpose(2, 0, 1)[::-1]
    stays = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
    error = np.linalg.norm(flow - truth, axis=2)
    return error[np.isfinite(truth).all(axis=2)].mean(), error[stays].mean()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("skysift", type=Path)
    parser.add_argument("scenes", type=Path, nargs="+")
    arguments = parser.parse_args()
    for scene in arguments.scenes:
        for name, first, second, truth in pairs_of(scene):
            peer = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
            theirs, theirs_seen = errors_of(peer.calc(first, second, None), truth)
            line = f"{name:<16}DIS {theirs:.3f}"
            for quality, flow in sorted(skysift_flows(arguments.skysift, first, second).items()):
                ours, seen = errors_of(flow, truth)
                line += f"   {quality} {ours:.3f} ({ours / theirs:.2f}x, seen {seen / theirs_seen:.2f}x)"
            print(line, flush=True)


if __name__ == "__main__":
    main()
