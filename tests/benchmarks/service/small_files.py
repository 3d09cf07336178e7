"""A folder of small clips and a light graph, for the benchmarks of folder runs."""

import subprocess

GRAPH = """
stages:
  gray:    {type: grayscale, input: frame}
  small:   {type: resize, input: gray, width: 16, height: 12}
sinks:
  archive: {type: record, input: [small]}
"""


def make_folder(folder, count, frames, per_folder):
    """Each clip ends in a box of its own, so that no two are the same file."""
    folder.mkdir()
    sample = folder / "sample.mp4"
    picture = ["-f", "lavfi", "-i", "testsrc2=size=96x64", "-frames:v", str(frames)]
    subprocess.run(["ffmpeg", "-v", "error", *picture, "-c:v", "libx264", sample], check=True)
    clip = sample.read_bytes()
    sample.unlink()
    for index in range(count):
        path = folder / f"day{index // per_folder}/DJI_{index:06}.MP4"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(clip + b"\0\0\0\x10free" + index.to_bytes(8, "big"))
    return folder


def command_for(skysift, folder, out):
    graph = folder.parent / "graph.yaml"
    graph.write_text(GRAPH)
    return [skysift, "run", graph, folder, "--out", out, "--backend", "cpu"]
