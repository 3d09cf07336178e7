"""What the peers of the stages share: a clock, and the inputs that tests/benchmarks/stages makes for ours."""

import statistics
import time

import numpy as np

FRAMES = 8  # Like skysift, a quick peer goes round so many copies of a frame, so that none stays in a cache.


def milliseconds_a_call(work, calls=1, finish=lambda: None):
    """The median over a third of a second, and at least three rounds. `work` is given the call's number."""
    times = []
    while len(times) < 4 or sum(times[1:]) < 0.3:
        start = time.perf_counter()
        for call in range(calls):
            work(call)
        finish()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:]) / calls


def kernel_of(sort, side):
    y, x = np.mgrid[:side, :side] - side // 2
    distance = np.hypot(x, y) / side
    kernels = {
        "box": np.full((side, side), side**-2),
        "general": 1 - distance,
        "separable": np.exp(-8 * distance**2),
    }
    return kernels[sort].astype(np.float32)


def descriptors(count):
    return np.random.default_rng(count).integers(0, 90, (2, count, 128))


def right_view(left):
    """Of sloping ground with blocks on it, and with noise."""
    y, x = np.indices(left.shape)
    disparity = 8 + 32 * y // left.shape[0] + 20 * ((x % 300 < 100) & (y % 200 < 80))
    noise = np.random.default_rng(1).integers(-2, 3, left.shape)
    return (left[y, np.minimum(x + disparity, left.shape[1] - 1)] + noise).clip(0, 255).astype(np.uint8)
