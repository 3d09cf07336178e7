"""Counterparts of the stages on a GPU, where installed: PyTorch's matching, and NPP through CuPy."""

import ctypes
import ctypes.util
from importlib.util import find_spec

import cv2
import numpy as np
from peer_tools import FRAMES, descriptors, kernel_of, milliseconds_a_call

NPP_REPLICATE = 2


def match(_, count):
    """An fp16 product and the top two, in the faster of two ways."""
    import torch

    first, second = torch.tensor(descriptors(int(count)) / 512, dtype=torch.float16, device="cuda")

    def by_sorting(_):
        (first @ second.T).topk(2, dim=1)

    def by_two_maxima(_):
        products = first @ second.T
        best = products.max(dim=1, keepdim=True).indices
        products.scatter_(1, best, -1).amax(dim=1)

    return min(
        milliseconds_a_call(search, 20, torch.cuda.synchronize) for search in (by_sorting, by_two_maxima)
    )


class NppPair(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class NppStreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        *((name, ctypes.c_int) for name in ("device", "processors", "processor_threads", "block_threads")),
        ("shared_bytes", ctypes.c_size_t),
        *((name, ctypes.c_int) for name in ("major", "minor", "flags", "reserved")),
    )


def convolve(grays, sort, side):
    import cupy

    side, frame = int(side), grays[0] / np.float32(255)
    library = ctypes.CDLL(ctypes.util.find_library("nppif") or "libnppif.so.13")
    card = cupy.cuda.runtime.getDeviceProperties(0)
    keys = ("multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock", "sharedMemPerBlock")
    context = NppStreamContext(None, 0, *(card[key] for key in (*keys, "major", "minor")))
    inputs, outputs = ([cupy.array(frame) for _ in range(FRAMES)] for _ in range(2))
    kernel = cupy.array(kernel_of(sort, side))
    height, width = frame.shape
    size, row_bytes = NppPair(width, height), width * 4
    window = [NppPair(side, side), NppPair(side // 2, side // 2), NPP_REPLICATE, context]
    if sort == "box":
        function = library.nppiFilterBoxBorder_32f_C1R_Ctx
    else:
        function = library.nppiFilterBorder_32f_C1R_Ctx
        window.insert(0, ctypes.c_void_p(kernel.data.ptr))

    def filter_frame(call):
        source, result = (ctypes.c_void_p(arrays[call % FRAMES].data.ptr) for arrays in (inputs, outputs))
        if status := function(source, row_bytes, size, NppPair(0, 0), result, row_bytes, size, *window):
            raise RuntimeError(f"NPP gave status {status}")

    milliseconds = milliseconds_a_call(filter_frame, 4 * FRAMES, cupy.cuda.Device().synchronize)
    if side % 2 == 1:  # The anchors of even windows differ.
        expected = cv2.filter2D(frame, -1, kernel.get(), borderType=cv2.BORDER_REPLICATE)
        np.testing.assert_allclose(outputs[0].get(), expected, atol=1e-4)
    return milliseconds


# As in cpu_peers.py.
PEERS = []
if find_spec("torch"):
    PEERS.append((r"match_(\d+)", "PyTorch", match))
if find_spec("cupy"):
    PEERS.append((r"convolve_(box|general|separable)_(\d)", "NPP", convolve))
