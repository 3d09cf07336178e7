"""As walks.py, for the pages with C++. They build on what the build folder has."""

import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from media import ROOT
from reader import FRAMES

# The program around the two pieces of docs/library.md. OpenCV's Mat is the real one.
AROUND_THE_PIECES = """
#include <algorithm>
#include <cstdio>
#include <opencv2/core/mat.hpp>
@INCLUDES@

struct {
  int frames = 0;
  bool read(cv::Mat& frame) {
    frame = cv::Mat(48, 64, CV_8UC3);
    for (uchar* byte = frame.data; byte != frame.dataend; ++byte) *byte = std::rand();
    return ++frames <= 3;
  }
} capture;

int main() {
  @RUNNING@
  @STAGE@
  const char* graph = "stages: {a: {type: grayscale, input: frame}, b: {type: negative, input: a}}";
  skysift::Pipeline own({.yaml = graph, .outputs = {"b"}, .custom_stages = {negative}});
  const std::uint8_t pixel = 55;
  own.push({skysift::PixelFormat::kGray8, 1, 1, {&pixel}}, 0);
  own.finish();
  std::printf("negative %d\\n", own.take().at(0)["image"].values<std::uint8_t>()[0]);
}
"""
AROUND_THE_CMAKE = """
cmake_minimum_required(VERSION 3.25)
project(my_program CXX)
add_executable(my_program main.cpp)
target_include_directories(my_program SYSTEM PRIVATE /usr/include/opencv4)
target_link_libraries(my_program PRIVATE opencv_core)
"""


def build_folder(reader):
    build = reader.binary.parents[1]
    if not (build / "build.ninja").is_file():
        pytest.skip(f"{reader.binary} is not in a build folder")
    return build


def follow_library(reader):
    shutil.rmtree(reader.path("build"))
    reader.path("build").symlink_to(build_folder(reader))
    reader.has_from_the_checkout("examples/own_stage")
    reader.has_videos("FLIGHT.MP4")
    reader.run("--component dev")
    example = reader.start("examples/own_stage")

    includes, _, running = reader.text("pipeline.push").partition("\n\n")
    program = AROUND_THE_PIECES.replace("@INCLUDES@", includes).replace("@RUNNING@", running)
    reader.path("mine/main.cpp").write_text(program.replace("@STAGE@", reader.text("CustomStage")))
    reader.path("mine/CMakeLists.txt").write_text(AROUND_THE_CMAKE + reader.text("find_package"))
    commands = "cd mine; cmake -DCMAKE_PREFIX_PATH=$HOME/.local .; cmake --build .; ./my_program"
    output = reader.start_own(commands).wait()
    assert re.findall(r"^frame (\d+): [1-9]\d* keypoints", output, re.MULTILINE) == ["0", "1", "2"]
    assert "negative 200" in output

    moves = np.array(re.findall(r"moved (\S+) (\S+)", example.wait()), float)
    np.testing.assert_allclose(moves, [[-4, -1.5]] * (FRAMES - 1), atol=0.2)  # The clip's pan, enlarged.


def build_with_stage(reader, sources):
    """What `cmake --build` would give, in seconds: only the files that list the operations are compiled."""
    build = build_folder(reader)
    entries = json.loads((build / "compile_commands.json").read_text())
    (entry,) = (entry for entry in entries if entry["file"].endswith("/cpu_kernels.cpp"))
    compiler, *flags = shlex.split(entry["command"].partition(" -o ")[0])
    link = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "-s", "bin/skysift"], text=True)

    listing = [*sources, ROOT / "stages/catalog.cpp", ROOT / "stages/cpu/cpu_kernels.cpp"]
    reader.path("added.cpp").write_text("".join(f'#include "{source}"\n' for source in listing))
    quickly = ["-O0", "-DHWY_COMPILE_ONLY_STATIC"]
    subprocess.run([compiler, "-I.", *flags, *quickly, "-c", "added.cpp"], cwd=reader.folder, check=True)
    program = reader.path("build/bin/skysift")
    program.unlink()
    link, count = re.subn(r" -o bin/skysift ", f" {reader.path('added.o')} -o {program} ", link)
    assert count == 1, link
    subprocess.run(re.sub(r"-Wl,--dependency-file=\S+", "", link), shell=True, cwd=build, check=True)


def follow_contributing(reader):
    for name in ("stages/threshold/threshold.h", "stages/threshold/threshold.cpp"):
        reader.path(name).write_text(reader.text(f"// {name}"))
    operations = (ROOT / "stages/operations.h").read_text()
    operations = operations.replace("#include", '#include "stages/threshold/threshold.h"\n#include', 1)
    reader.path("stages/operations.h").write_text(operations.replace("Crop,", "Crop, Threshold,"))
    reader.has_videos("FLIGHT.MP4")

    building, _, trying = reader.text("cmake --build").partition("\n")
    assert building == "cmake --build build --target skysift"
    build_with_stage(reader, [reader.path("stages/threshold/threshold.cpp")])
    reader.env["CUDA_VISIBLE_DEVICES"] = ""  # The GPU's kernels were not built again.
    assert "level (0..255; default 128)" in reader.terminal().type(trying).wait()

    reader.start_own("skysift run features FLIGHT.MP4 --record gray --out skysift-out/plain").wait()
    grays = reader.recorded("plain", "gray")
    for bright, gray in zip(reader.recorded("FLIGHT.MP4.msgpack"), grays, strict=True):
        np.testing.assert_array_equal(bright["image"], 255 * (gray["image"] >= 200))
