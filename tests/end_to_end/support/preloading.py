"""Makes the real binary meet a disk that misbehaves, through a library that is built from a C file here."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def preload(name, folder):
    """Builds NAME.c in `folder`, and returns the variables that load it."""
    compiler = shutil.which("cc") or pytest.skip("there is no C compiler")
    library, source = folder / f"{name}.so", Path(__file__).with_name(f"{name}.c")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", library, source], check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer}
