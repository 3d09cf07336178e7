"""A camera's URL that is put where none belongs is refused, and its password shows nowhere.

Paths that only resemble one are taken.
"""

import numpy as np
import pytest

from folders import files_in, photo
from running import GRAY, graph_of
from stills import encode, write_files

MISTAKES = [
    "URL",
    "stages URL",
    "dump URL",
    "keygen URL",
    "subscribe URL",
    "check retarget URL",
    "check retarget --set URL",
    "check retarget --set sinks.retargeted.url:URL",
    "check retarget --set sinks.retargeted.quality=URL",
    "check retarget --set sinks.retargeted.input=URL",
    "check retarget --set stages.retarget.mask=URL",
    "check features --set sinks.z.type=zeromq --set sinks.z.input=frame --set sinks.z.bind=URL",
    "check features --set sources.gate.path=URL",
    "check stereo --calibration URL",
    "run retarget CLIP --out URL",
    "run retarget CLIP --http URL",
    "run retarget CLIP --shard URL",
    "run retarget CLIP --record URL",
    "run features CLIP --publish URL",
    "run URL CLIP",
    "health URL",
    "run retarget CLIP --start URL",
    "run retarget CLIP --url=URL",
    "run retarget CLIP --backend=URL",
    "--log-format json run retarget CLIP --backend URL",
]


@pytest.mark.parametrize(
    "url",
    [
        "RTSP://pilot:a s3cr?t@127.0.0.1:9/live",
        "rtsp://127.0.0.1:9/live?key=s3cr",
        "pilot:s3cr@127.0.0.1/live",
    ],
)
def test_a_misplaced_url_is_refused_and_not_shown(program, clip, tmp_path, url):
    for mistake in MISTAKES:
        arguments = [word.replace("URL", url).replace("CLIP", str(clip)) for word in mistake.split()]
        result = program.command(*arguments, cwd=tmp_path)
        assert result.returncode == 2, mistake
        assert "s3cr" not in result.stdout + result.stderr, mistake
        assert files_in(tmp_path) == [], mistake


def test_the_error_still_names_the_option(program, tmp_path):
    sink = '{type: video, input: frame, quality: "rtsp://pilot:s3cr@127.0.0.1:9/live"}'
    (tmp_path / "graph.yaml").write_text(f"sinks:\n  out: {sink}\n")
    log = program.command("check", tmp_path / "graph.yaml").stderr
    assert 'graph.yaml:2: sink "out": quality is "rtsp://***", expected a whole number' in log


@pytest.mark.parametrize(
    "source",
    [
        "path: 'pilot:s3cr@127.0.0.1/live'",
        "path: 'rtsp:/pilot:s3cr@127.0.0.1/live'",
        "left: 'pilot:s3cr@127.0.0.1/a', right: 'pilot:s3cr@127.0.0.1/b'",
        "url: rtsp://pilot:a,s3cr@127.0.0.1/live",
        "url: rtsp://pilot:a,s3cr,b@127.0.0.1/live",
    ],
)
def test_a_slip_in_a_graph_shows_no_password(program, tmp_path, source):
    (tmp_path / "graph.yaml").write_text(f"sources:\n  gate: {{{source}}}\n{GRAY}")
    result = program.command("check", tmp_path / "graph.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    assert 'graph.yaml:2: source "gate"' in result.stderr
    assert "s3cr" not in result.stderr


@pytest.mark.parametrize(
    "change", ["sources.gate.password=s3cr", "sinks.z={type: zeromq, input: gray, secret_key: s3cr, bnd: x}"]
)
def test_a_wrong_set_shows_no_secret(program, change):
    result = program.command("check", "features", "--set", change)
    assert (result.returncode, "s3cr" in result.stderr) == (2, False)


def test_names_with_a_colon_and_an_at_sign_are_paths(program, tmp_path):
    name = "10:30@50m"
    mask = encode(".png", 255 * np.eye(48, 64, dtype=np.uint8))
    graph = graph_of("narrow", narrow=f"type: retarget, input: frame, width: 60, mask: '{name}.png'")
    graph += f"sources:\n  card: {{path: '{name}'}}\n"
    write_files(
        tmp_path / "job", {"graph.yaml": graph.encode(), f"{name}.png": mask, f"{name}/1.jpg": photo(1)}
    )

    result = program.command("run", "job/graph.yaml", "--out", f"new/{name}", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert files_in(tmp_path / "new" / name) == [f"{name}.msgpack"]

    missing = program.run(GRAY, f"unmounted/{name}")
    assert (missing.status, missing.errors_about(name)) == (1, ["No such file or directory"])
    sink = f"sinks.z={{type: zeromq, input: gray, bind: 'ipc:///{name}/socket'}}"
    assert f"bind=ipc:///{name}/socket" in program.command("check", "features", "--set", sink).stdout
