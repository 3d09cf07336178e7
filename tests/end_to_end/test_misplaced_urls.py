"""A camera's URL that is put where none belongs is refused, and its password shows nowhere."""

import pytest

from folders import files_in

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
