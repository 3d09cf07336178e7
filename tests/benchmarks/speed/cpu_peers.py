"""Counterparts of the stages on the CPU: OpenCV with its threads on, and ImageMagick where installed."""

import shutil
import subprocess

import cv2
import numpy as np
from peer_tools import FRAMES, descriptors, kernel_of, milliseconds_a_call, right_view


def time_filter(image, apply, output=None):
    """`apply` takes an input, and an output that exists already."""
    inputs = [image.copy() for _ in range(FRAMES)]
    outputs = [(image if output is None else output).copy() for _ in range(FRAMES)]
    return milliseconds_a_call(lambda call: apply(inputs[call], outputs[call]), FRAMES)


def sift(grays):
    detector = cv2.SIFT_create(4096)
    return milliseconds_a_call(lambda _: detector.detectAndCompute(grays[0], None))


def match(_, count):
    """BFMatcher's own search, without making a Python object of each match."""
    first, second = descriptors(int(count)).astype(np.float32)
    return milliseconds_a_call(
        lambda _: cv2.batchDistance(first, second, cv2.CV_32F, normType=cv2.NORM_L2, K=2)
    )


def flow(grays):
    peer = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return milliseconds_a_call(lambda _: peer.calc(*grays, None))


def stereo(grays, paths):
    """With a block of 5, and the penalties and checks of OpenCV's sample."""
    mode = {"4": cv2.STEREO_SGBM_MODE_SGBM_3WAY, "8": cv2.STEREO_SGBM_MODE_HH}[paths]
    peer = cv2.StereoSGBM_create(0, 128, 5, 8 * 25, 32 * 25, 1, 0, 10, 100, 2, mode)
    right = right_view(grays[0])
    return milliseconds_a_call(lambda _: peer.compute(grays[0], right))


def convolve(grays, sort, side):
    side = int(side)
    function, arguments = {
        "box": (cv2.blur, [(side, side)]),
        "general": (cv2.filter2D, [-1, kernel_of(sort, side)]),
        "separable": (cv2.GaussianBlur, [(side, side), side / 4]),
    }[sort]
    return time_filter(
        grays[0] / np.float32(255),
        lambda image, out: function(image, *arguments, dst=out, borderType=cv2.BORDER_REPLICATE),
    )


def rectify(grays, sort):
    """The faster of remap's two kinds of map, for the rig of stages/rigs.cpp."""
    height, width = grays[0].shape
    matrix = np.array([[0.7 * width, 0, width // 2], [0, 0.7 * width, height // 2], [0, 0, 1]])
    lens = (matrix, np.array([-0.25, 0.08, 0.002, -0.003, -0.01]))
    pose = np.array([[0.02], [-0.03], [0.015]]), np.array([[-0.2], [0.004], [-0.006]])
    rotation = cv2.stereoRectify(*lens, *lens, (width, height), *pose)[0]
    image = {"gray": grays[0], "gray16": grays[0].astype(np.uint16), "color": cv2.merge(3 * [grays[0]])}[sort]

    def time_with(kind):
        maps = cv2.initUndistortRectifyMap(*lens, rotation, matrix, (width, height), kind)
        return time_filter(image, lambda source, out: cv2.remap(source, *maps, cv2.INTER_LINEAR, out))

    return min(time_with(cv2.CV_32FC1), time_with(cv2.CV_16SC2))


def seams(grays):
    """liblqr takes a quarter of the width. ImageMagick's start, reading and writing are not counted."""
    height, width = grays[0].shape
    picture = cv2.imencode(".ppm", cv2.merge(3 * [grays[0]]))[1].tobytes()

    def time_with(*options):
        command = ["convert", "ppm:-", *options, "ppm:-"]
        return milliseconds_a_call(
            lambda _: subprocess.run(command, input=picture, capture_output=True, check=True)
        )

    return time_with("-liquid-rescale", f"{width * 3 // 4}x{height}!") - time_with()


# A pattern for labels, the peer's name, and its timer, which takes two frames and the pattern's groups.
PEERS = [
    ("sift_upscale", "OpenCV", sift),
    (r"match_(\d+)", "OpenCV", match),
    ("flow_fast", "OpenCV DIS", flow),
    (r"stereo_(\d)_paths", "OpenCV SGBM", stereo),
    (r"convolve_(box|general|separable)_(\d)", "OpenCV", convolve),
    ("rectify_(gray|gray16|color)", "OpenCV", rectify),
]
if shutil.which("convert"):
    PEERS.append(("retarget_exact_one_frame", "liblqr", seams))
