"""Includes point one way: pipeline <- stages <- cuda <- app or library, and the same through config."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

MAY_INCLUDE = {
    "pipeline": {"pipeline"},
    "stages": {"pipeline", "stages"},
    "cuda": {"pipeline", "stages", "cuda"},
    "config": {"pipeline", "config"},
    "app": {"pipeline", "stages", "cuda", "config", "app"},
    "library": {"pipeline", "stages", "cuda", "config", "library"},
}
# Each includes only those before it.
PIPELINE = [
    "core",
    "threads",
    "text",
    "storage",
    "media",
    "graph",
    "telemetry",
    "wire",
    "sources",
    "sinks",
    "run",
    "intake",
    "service",
]
OUR_FOLDERS = {*MAY_INCLUDE, "examples", "tests"}
TESTS_OF_CUDA = "tests/nvdec/"  # They are built only with that folder.

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
CUDA_HEADER = re.compile(
    r"""(cub|cuda|thrust|nv|nvtx3|ffnvcodec|cooperative_groups)/.*
      | (cuda|cublas|cuvid|npp|nvcuvid|nvml|nvrtc|cooperative_groups|device_launch|vector_types|mma)\w*\.h
      | libavutil/hwcontext_cuda\.h
      | .*\.cuh""",
    re.VERBOSE,
)


def code_files(folder):
    return sorted(file for file in (ROOT / folder).rglob("*") if file.suffix in {".h", ".cpp", ".cu", ".cuh"})


def includes(folder):
    """Yields (file, header) for each #include below the folder."""
    for file in code_files(folder):
        for header in INCLUDE.findall(file.read_text()):
            yield file.relative_to(ROOT).as_posix(), header


def is_ours(header):
    return header.split("/")[0] in OUR_FOLDERS and (ROOT / header).is_file()


def needs_cuda(header):
    """Our own plain headers in cuda/ do not, as long as they include none that does."""
    if is_ours(header) and not header.endswith(".cuh"):
        return header.startswith("cuda/") and any(
            map(needs_cuda, INCLUDE.findall((ROOT / header).read_text()))
        )
    return CUDA_HEADER.fullmatch(header) is not None


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_point_one_way(folder):
    ours = [(file, header) for file, header in includes(folder) if is_ours(header)]
    assert ours, f"no includes were found in {folder}/"
    assert [(file, header) for file, header in ours if header.split("/")[0] not in MAY_INCLUDE[folder]] == []


def test_the_folders_of_the_pipeline_are_in_order():
    assert {path.name for path in (ROOT / "pipeline").iterdir() if path.is_dir()} == set(PIPELINE)
    ours = [(file, header) for file, header in includes("pipeline") if is_ours(header)]
    rank = {path: PIPELINE.index(path.split("/")[1]) for pair in ours for path in pair}
    assert [(file, header) for file, header in ours if rank[header] > rank[file]] == []


def test_no_folders_include_each_other_in_a_circle():
    """A folder and its own subfolders count as one part, and may."""
    needs = defaultdict(set)
    for top in MAY_INCLUDE:
        for file, header in includes(top):
            own, other = Path(file).parent, Path(header).parent
            if is_ours(header) and not own.is_relative_to(other) and not other.is_relative_to(own):
                needs[own].add(other)
    assert len(list(TopologicalSorter(needs).static_order())) > len(PIPELINE)  # It raises for a circle.


@pytest.mark.parametrize("folder", sorted(OUR_FOLDERS))
def test_includes_do_not_climb_out_of_their_folder(folder):
    assert [(file, header) for file, header in includes(folder) if ".." in header] == []


@pytest.mark.parametrize("folder", sorted(OUR_FOLDERS - {"cuda"}))
def test_cuda_stays_in_its_folder(folder):
    assert [file for file in code_files(folder) if file.suffix in {".cu", ".cuh"}] == []
    outside = [(file, header) for file, header in includes(folder) if not file.startswith(TESTS_OF_CUDA)]
    assert [(file, header) for file, header in outside if needs_cuda(header)] == []
