"""Wrong graphs, as the real program and its real stages report them."""

import os
import subprocess

import pytest

from publishing import PATIENCE

GRAPH = """\
stages:
  gray: {type: grayscale, input: frame}
  features:
    type: sift
    input: gray
    max_keypoints: 512
    upscale: true
sinks:
  archive: {type: record, input: [features]}
"""


@pytest.fixture
def command(skysift_bin, tmp_path):
    """Runs skysift in an empty folder, after writing `graph` there as graph.yaml."""

    def run(*arguments, graph=GRAPH, env=None):
        (tmp_path / "graph.yaml").write_bytes(graph.encode())
        return subprocess.run(
            [skysift_bin, *arguments],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    return run


def assert_refused(result, *phrases):
    assert result.returncode == 2, result.stderr
    assert result.stdout == ""
    for phrase in phrases:
        assert phrase in result.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ("stages:", "stage:", 1, 'did you mean "stages"?'),
        ("grayscale", "greyscale", 2, 'did you mean "grayscale"?'),
        ("input: frame", "input: previous(features)", 5, "cycle, features <- gray <- features"),
        ("input: gray", "input: grey", 5, 'did you mean "gray"?'),
        ("input: gray", "input: frame", 5, "put a stage of type grayscale between them"),
        ("input: gray", "input: [gray, gray]", 5, "sift takes 1 input, but has 2"),
        ("max_keypoints", "max_keypionts", 6, 'did you mean "max_keypoints"?'),
        ("512", "-1", 6, 'stage "features": max_keypoints is -1, expected'),
        ("512", ".nan", 6, "expected a whole number"),
        ("upscale: true", "max_keypoints: 9", 7, 'duplicate key "max_keypoints"'),
        ("    upscale", "\tupscale", 7, "indent with spaces"),
        ("record", "recorder", 9, 'did you mean "record"?'),
        ("[features]", "[previous(features)]", 9, "inputs of stages only"),
    ],
)
def test_a_wrong_graph_gives_file_line_and_cause(command, right, wrong, line, cause):
    result = command("check", "graph.yaml", graph=GRAPH.replace(right, wrong))
    assert_refused(result, f"graph.yaml:{line}: ", cause)


def test_run_refuses_the_graph_before_it_touches_inputs_or_outputs(command, tmp_path):
    result = command("run", "graph.yaml", "missing.mp4", graph=GRAPH.replace("sift", "sfit"))
    assert_refused(result, "graph.yaml:4: ", 'did you mean "sift"?')
    assert "missing.mp4" not in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["graph.yaml"]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("stages.featurs.max_keypoints=9", 'did you mean "features"?'),
        ("stages.features.keypoints=9", 'did you mean "max_keypoints"?'),
        ("stages.features.max_keypoints=many", "expected a whole number"),
        ("sinks.archive.input=[gray, featurs]", 'did you mean "features"?'),
    ],
)
def test_a_wrong_set_is_named(command, override, cause):
    assert_refused(command("run", "features", "missing.mp4", "--set", override), f"--set {override}: ", cause)


def test_a_video_in_place_of_the_graph_is_explained(command, tmp_path):
    (tmp_path / "DJI_0042.MP4").write_bytes(bytes(range(256)))
    assert_refused(command("run", "DJI_0042.MP4"), "DJI_0042.MP4", "the graph comes first")


def test_values_from_the_environment_are_not_printed(command):
    graph = GRAPH.replace("512", "${SKYSIFT_TEST_VALUE}")
    assert_refused(
        command("check", "graph.yaml", graph=graph), "graph.yaml:6: ", "SKYSIFT_TEST_VALUE is not set"
    )

    result = command("check", "graph.yaml", graph=graph, env={"SKYSIFT_TEST_VALUE": "secret"})
    assert_refused(result, "${SKYSIFT_TEST_VALUE}")
    assert "secret" not in result.stderr


def test_aliases_that_multiply_are_refused(command):
    levels = [f"- &l{level} [{', '.join([f'*l{level - 1}'] * 10)}]" for level in range(1, 12)]
    assert_refused(command("check", "graph.yaml", graph="\n".join(["- &l0 x", *levels])), "past the limit")


@pytest.mark.parametrize(
    "graph",
    [
        "\ufeff" + GRAPH.replace("\n", "\r\n"),
        "# A comment ends with its line.\r" + GRAPH.replace("\n", "\r"),
        "# So it does among other line ends.\r" + GRAPH,
        GRAPH.replace("\n", "  \n\n"),
        GRAPH.replace("true", "Yes").replace("512", '"512"'),
    ],
    ids=["windows", "old mac", "mixed", "spaced", "spelling"],
)
def test_other_ways_to_write_a_graph_give_the_same_plan(command, graph):
    expected = command("check", "graph.yaml")
    assert expected.returncode == 0, expected.stderr
    assert "max_keypoints=512" in expected.stdout
    assert command("check", "graph.yaml", graph=graph).stdout == expected.stdout
