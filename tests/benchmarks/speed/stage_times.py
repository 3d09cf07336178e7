"""Times the stages alone, with skysift_benchmarks, beside their peers."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import cpu_peers
import cv2
import gpu_peers
from figures import Figure
from processes import FailedError, run_together

# The time of these goes by keypoints, by launches or by a size of their own.
NOT_BY_PIXELS = re.compile("match|motion|one_frame|1024x440")
PEERS = {"cpu": cpu_peers.PEERS, "cuda": gpu_peers.PEERS}


def labels_of(benchmarks, backend, sample):
    listing = run_together([benchmarks, "--benchmark_list_tests", f"--benchmark_filter=^{backend}/", sample])
    return re.findall(rf"^{backend}/\w+/(\w+)", listing.log, re.MULTILINE)


def own_rows(benchmarks, backend, labels, sample):
    options = [f"--benchmark_filter=^{backend}/[^/]*/({'|'.join(labels)})/", "--benchmark_format=json"]
    result = subprocess.run([benchmarks, *options, sample], capture_output=True, text=True)
    if result.returncode != 0:
        raise FailedError(f"skysift_benchmarks failed:\n{result.stderr[-1000:]}")
    return {row["name"].split("/")[2]: row for row in json.loads(result.stdout)["benchmarks"]}


def first_grays(sample):
    video = cv2.VideoCapture(str(sample))
    return [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(2)]


def outside_times(programs, gray):
    """Each program is given a frame as a PGM file, and prints lines of: LABEL PEER MILLISECONDS."""
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        frame = Path(folder) / "frame.pgm"
        cv2.imwrite(str(frame), gray)
        for program in programs:
            for line in subprocess.check_output([program, frame], text=True).splitlines():
                label, peer, milliseconds = line.split()
                times.setdefault(label, {})[peer] = float(milliseconds)
    return times


def time_stages(benchmarks, backend, spec, sample_of, labels, peer_programs):
    sample = sample_of(spec)
    grays = first_grays(sample)
    # Peers run on the tuned inputs and on one other.
    has_peers = spec.neighbour is None or spec.name == "1596x908"
    outside = outside_times(peer_programs, grays[0]) if has_peers and backend == "cuda" else {}
    for label, row in own_rows(benchmarks, backend, labels, sample).items():
        peers = outside.get(label, {})
        for pattern, name, time_peer in PEERS[backend] if has_peers else []:
            if found := re.fullmatch(pattern, label):
                peers[name] = time_peer(grays, *found.groups())
        yield Figure(
            backend,
            f"stage/{label}",
            spec.name,
            row["ms_per_frame"],
            peers,
            limits={"copy": row["ms_of_a_copy"]},
            goes_by_pixels=not NOT_BY_PIXELS.search(label),
        )
