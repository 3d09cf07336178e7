"""Runs clang-tidy on C++ and CUDA files, in parallel, with the flags that a build folder gives them."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# One copy of each Highway kernel is enough to check, and much quicker than one for each instruction set.
COMMON_FLAGS = ["-DHWY_COMPILE_ONLY_STATIC", "-Wno-unknown-warning-option"]


def cuda_toolkit(build: Path) -> str:
    found = max(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"), key=lambda file: file.stat().st_mtime)
    return re.findall(r'CMAKE_CUDA_COMPILER_TOOLKIT_ROOT "(.+)"', found.read_text())[0]


def clang_flags_for_cuda(nvcc_arguments: list[str], toolkit: str) -> list[str]:
    """Keeps nvcc's definitions and include folders. The device pass reads host code too."""
    flags = ["-x", "cuda", "-std=c++20", "--cuda-device-only", "--cuda-gpu-arch=sm_90"]
    flags += ["-include", str(Path(__file__).with_name("tidy_cuda.h"))]
    flags += [f"--cuda-path={toolkit}", "-Wno-unknown-cuda-version", "-isystem", f"{toolkit}/include/cccl"]
    arguments = iter(nvcc_arguments)
    for argument in arguments:
        if argument.startswith(("-D", "-I")):
            flags.append(argument)
        elif argument.startswith("-isystem"):
            flags += ["-isystem", argument.partition("=")[2] or next(arguments)]
    return flags


def united_in(unit: Path) -> list[Path]:
    """The files that a unity build compiles as `unit`."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', unit.read_text())]


def tidy_command(file: Path, compile_command: str, build: Path) -> list[str]:
    command = ["clang-tidy", "--quiet", str(file), *(f"--extra-arg={flag}" for flag in COMMON_FLAGS)]
    if file.suffix == ".cu":
        return [*command, "--", *clang_flags_for_cuda(shlex.split(compile_command), cuda_toolkit(build))]
    return [*command, "-p", str(build), "--checks=-bugprone-suspicious-include"]


def is_clean(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    database = options.build / "compile_commands.json"
    if not database.exists():
        sys.exit(f"{database} is missing; run scripts/test.sh first")
    compiled = {Path(entry["file"]).resolve(): entry["command"] for entry in json.loads(database.read_text())}

    unit_of = {file: unit for unit in compiled for file in united_in(unit)}
    for file in options.files:
        if file.resolve() not in unit_of:
            print(f"{file}: not checked, as this build leaves it out")
    checked = [file.resolve() for file in options.files if file.resolve() in unit_of]
    units = sorted({unit_of[file] for file in checked})
    commands = [tidy_command(unit, compiled[unit], options.build) for unit in units]
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = list(pool.map(is_clean, commands)).count(False)
    print(f"clang-tidy: {len(checked)} files checked in {len(units)} units, {failures} with findings")
    return 1 if failures or not commands else 0


if __name__ == "__main__":
    sys.exit(main())
