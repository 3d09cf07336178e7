"""The commands in docker/kubernetes work. tests/cluster/check.py tries the rest, on a control plane."""

import copy
import signal
from contextlib import closing

import pytest
import yaml

import skysift
from coded_video import coded_frames
from curve_keys import seeded_key_pair
from folders import files_in, make_tiny_clips
from pods import MANIFESTS, Node, PodProcess, camera_graph
from publishing import PATIENCE, wait_until
from scripted_camera import ScriptedCamera
from stills import write_files

JOB = yaml.safe_load((MANIFESTS / "base/archive/job.yaml").read_text())
STATEFUL_SET = yaml.safe_load((MANIFESTS / "base/cameras/statefulset.yaml").read_text())
SERVER, SUBSCRIBER = (seeded_key_pair(seed, resembling="[^/]*:.*@.*") for seed in range(2))


def pod_of(workload, index, count=None):
    """What kustomize, with the component cpu, and then the controller make of the template."""
    pod = copy.deepcopy(workload["spec"]["template"])
    pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"] = str(index)
    pod["metadata"]["annotations"] = {"batch.kubernetes.io/job-completion-index": str(index)}
    variables = {variable["name"]: variable for variable in pod["spec"]["containers"][0]["env"]}
    variables["BACKEND"]["value"] = "cpu"
    if count:
        variables["SHARDS"]["value"] = str(count)
    return pod


def is_retried(exit_code):
    rules = JOB["spec"]["podFailurePolicy"]["rules"]
    return exit_code != 0 and all(
        exit_code not in rule.get("onExitCodes", {}).get("values", []) for rule in rules
    )


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    make_tiny_clips(folder, {"clip.mp4": "-frames:v 5"})
    return folder / "clip.mp4"


@pytest.fixture
def node(skysift_bin, video, tmp_path):
    footage = write_files(tmp_path / "in", dict.fromkeys(["a.mp4", "b.mp4"], video.read_bytes()))
    secret = {"CAMERA_PASSWORD": "p@ss", "SERVER_KEY": SERVER.secret, "SUBSCRIBER_KEYS": SUBSCRIBER.public}
    return Node(
        skysift_bin,
        tmp_path,
        claims={"skysift-footage": footage, "skysift-results": tmp_path / "out"},
        config_maps={"skysift-archive": {"graph.yaml": (MANIFESTS / "archive/graph.yaml").read_text()}},
        secrets={"skysift-cameras": secret},
    )


@pytest.fixture
def cameras(node, video):
    with ScriptedCamera(coded_frames(video)) as camera:
        graph = camera_graph({"gate": camera.host, "dock": camera.host})
        node.config_maps["skysift-cameras"] = {"graph.yaml": graph}
        yield camera


def run_pod(pod, node, **options):
    with PodProcess(pod, node, **options) as process:
        return process.exit_code(), process.log


def test_the_job_retries_a_full_disk_and_not_a_damaged_video(node, tmp_path):
    write_files(tmp_path / "in", {"junk.mp4": b"no video"})
    assert run_pod(pod_of(JOB, 0, 2), node)[0] == 0
    assert files_in(tmp_path / "out") == ["b.mp4.msgpack"]

    code, log = run_pod(pod_of(JOB, 1, 2), node, under=["/usr/bin/prlimit", "--fsize=2000"])
    assert is_retried(code), log

    code, log = run_pod(pod_of(JOB, 1, 2), node)
    assert code != 0 and not is_retried(code) and "junk.mp4: " in log
    assert files_in(tmp_path / "out") == ["a.mp4.msgpack", "b.mp4.msgpack"]


def test_a_job_that_was_not_told_its_size_stops_with_the_cause(node):
    code, log = run_pod(pod_of(JOB, 0), node)
    assert code != 0 and not is_retried(code) and "no shard-count transformer" in log


@pytest.mark.parametrize(("index", "camera"), [(0, "dock"), (1, "gate")])
def test_a_camera_pod_serves_its_share(node, cameras, tmp_path, index, camera):
    with PodProcess(pod_of(STATEFUL_SET, index, 2), node) as process:
        wait_until(lambda: process.passes("readinessProbe") or not process.is_running(), "readiness")
        assert process.passes("startupProbe") and process.passes("livenessProbe"), process.log
        endpoint = f"tcp://127.0.0.1:{process.ports['zeromq']}"
        keys = {"server_key": SERVER.public, "secret_key": SUBSCRIBER.secret}
        with closing(skysift.subscribe(endpoint, timeout=PATIENCE, **keys)) as messages:
            assert next(messages).source == camera
        process.popen.send_signal(signal.SIGTERM)
        assert process.exit_code() == 0
    assert {file.split("/")[0] for file in files_in(tmp_path / "out")} == {camera}


@pytest.mark.parametrize("key", ["CAMERA_PASSWORD", "SERVER_KEY", "SUBSCRIBER_KEYS"])
def test_a_missing_secret_stops_the_pod_before_any_call(node, cameras, key):
    del node.secrets["skysift-cameras"][key]
    code, log = run_pod(pod_of(STATEFUL_SET, 0, 2), node)
    assert code == 2 and f"{key} is not set" in log
    assert cameras.requests == []


@pytest.mark.parametrize("key", ["SERVER_KEY", "SUBSCRIBER_KEYS"])
def test_an_empty_key_does_not_open_the_endpoint_to_all(node, cameras, key):
    node.secrets["skysift-cameras"][key] = ""
    code, log = run_pod(pod_of(STATEFUL_SET, 0, 2), node)
    assert code == 2 and "key" in log
