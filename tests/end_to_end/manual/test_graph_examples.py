"""Every graph of the guides runs and fills each of its sinks, and every `--set` in their text is accepted."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

from media import ROOT, texture
from pages import GUIDES, blocks_of, inline_code_of
from rigs import Rig, write_opencv
from surveys import Database
from videos import stream_of
from walks import has_rig_video

SHIPPED = {path.stem: path for path in sorted((ROOT / "config/graphs").glob("*.yaml"))}
GRAPHS = [(page, block) for page in GUIDES for block in blocks_of(page) if block.language == "yaml"]
CHANGE = re.compile(r"--set '?(sources|stages|sinks)\.")


def completed(text, page):
    """A piece of a graph is laid over the shipped graph that the page is named after, or else `features`."""
    piece = yaml.safe_load(text)
    if {"stages", "sinks"} <= piece.keys():
        return text
    graph = yaml.safe_load(SHIPPED.get(Path(page).stem, SHIPPED["features"]).read_text())
    for section, entries in piece.items():
        graph[section] = graph.get(section, {}) | entries
    return json.dumps(graph)


def lay_out_inputs(reader, sources):
    """Returns the INPUT for the command line, if the graph has no sources."""
    write_opencv(reader.path("camera.yaml"), camera_matrix=Rig().M1, distortion_coefficients=Rig().D1)
    places = [source.get(key) for source in sources.values() for key in ("path", "left", "right")]
    for place in filter(None, places):
        folder = place.replace("${FLIGHTS}", "flights").removeprefix(str(reader.folder))
        if "://" not in folder:
            reader.has_videos(f"{folder}/DJI_0042.MP4")
    reader.has_videos("DJI_0042.MP4")
    return "" if sources else "DJI_0042.MP4"


def subscribe_to(reader, sink):
    command = f"skysift subscribe {sink['bind']}"
    if "secret_key_file" in sink:
        reader.start_own("skysift keygen server; skysift keygen analyst").wait()
        command += ' --server-key "$(cat server.pub)" --secret-key-file analyst.key'
    return reader.terminal().type(command)


def stages_stored(reader, name, sink):
    """Those of which the sink has left results."""
    match sink["type"]:
        case "record":
            return {message.stage for message in reader.recorded()}
        case "images":
            return {image.parent.name for image in reader.out.glob(f"*.{name}.images/*/*")}
        case "video":
            (video,) = reader.out.glob(f"*.{name}.mp4")
            return {sink["input"]} if int(stream_of(video)["nb_frames"]) > 1 else set()
        case "colmap":
            return set(sink["input"]) if Database(reader.out).keypoints else set()


@pytest.mark.parametrize(("page", "block"), GRAPHS, ids=[repr(block) for _, block in GRAPHS])
def test_a_graph_fills_its_sinks(reader, block):
    text = completed(reader.stand_ins.apply(block.text), block.page)
    reader.path("graph.yaml").write_text(text)
    graph = yaml.safe_load(text)
    sources = graph.get("sources", {})
    sinks = {name: sink for name, sink in graph["sinks"].items() if sink.get("only") != "stills"}
    subscribers = {name: subscribe_to(reader, sink) for name, sink in sinks.items() if "bind" in sink}

    given = lay_out_inputs(reader, sources)
    if given and any(stage["type"] == "stereo" for stage in graph["stages"].values()):
        given, ground = "rig.mp4", texture(332, 240)[..., 1]
        has_rig_video(reader, given, np.hstack([ground[:, :320], ground[:, 12:]]))
    run = reader.start_own(f"skysift run graph.yaml {given} --http 8080")
    if "rtsp://" in text:
        reader.await_frames(run, len(sources))
        for name in [name for name, sink in sinks.items() if "url" in sink]:
            path = sinks.pop(name)["url"].split("/", 3)[3]
            reader.stand_ins.relay.await_stream(path.format(source=next(iter(sources))))
        run.stop()
    run.wait()

    for name, sink in sinks.items():
        if name in subscribers:
            found = {json.loads(line)["stage"] for line in subscribers[name].wait().splitlines()}
        else:
            found = stages_stored(reader, name, sink)
        assert found == set(sink["input"] if isinstance(sink["input"], list) else [sink["input"]]), name


@pytest.mark.parametrize("page", [page for page in GUIDES if any(map(CHANGE.match, inline_code_of(page)))])
def test_each_change_in_the_text_suits_a_graph_of_the_page(program, page, tmp_path):
    named = re.findall(r"skysift run (\w+)", (ROOT / page).read_text(encoding="utf-8"))
    graphs = [graph for graph in SHIPPED if graph in named] or ["features"]
    for block in blocks_of(page):
        if block.language == "yaml" and "sinks:" in block.text:
            graphs.append(tmp_path / f"{block.line}.yaml")
            graphs[-1].write_text(block.text)
    calibration = {"depth": ["--calibration", write_opencv(tmp_path / "rig.yml", **Rig().values())]}
    for code in filter(CHANGE.match, inline_code_of(page)):
        results = (
            program.command("check", graph, *calibration.get(graph, []), *shlex.split(code))
            for graph in graphs
        )
        assert any(result.returncode == 0 for result in results), code
