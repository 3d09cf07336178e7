"""Applies docker/kubernetes to a real control plane on loopback, and runs the pods' commands on this host.

    micromamba create -y -p build/kubernetes -c conda-forge kubernetes-server kubernetes-client etcd
    export PYTHONPATH=tests/end_to_end/support
    build/venv/bin/python tests/cluster/check.py build/bin/skysift build/kubernetes/bin

Run scripts/test.sh once before it, for the Python packages.
"""

import argparse
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import skysift
from camera_servers import GStreamerServer, Login
from control_plane import control_plane
from folders import digests_in, photo, sources_run
from kubelet import Kubelet
from media import make_clip
from pods import MANIFESTS, Node, camera_graph
from publishing import PATIENCE, wait_until
from stills import write_files

GPUS = 3
# The shard of eight that each is in. The long video is the last of its shard.
LONG_VIDEO, KILLED = "long.mp4", 0
DAMAGED_VIDEO, DAMAGED = "junk.mp4", 2
SHORT_OF_SPACE = 5


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text, f"{path} has no {old!r}"
    path.write_text(text.replace(old, new))


def apply(kubectl, folder):
    kubectl("apply", "--kustomize", folder, "--validate=strict", "--warnings-as-errors")


def provide_claims(kubectl, node):
    for name, folder in node.claims.items():
        folder.mkdir()
        volume = {"capacity": {"storage": "1Ti"}, "accessModes": ["ReadWriteMany"]}
        kubectl.create("PersistentVolume", name, spec=volume | {"hostPath": {"path": str(folder)}})
    kubectl("apply", "--filename", MANIFESTS / "claims.yaml")


def make_footage(folder, clip):
    videos = {f"day{day}/DJI_{number:04}.MP4": clip.read_bytes() for day in (1, 2) for number in range(12)}
    write_files(folder, videos | {"photos/1.jpg": photo(1), DAMAGED_VIDEO: b"no video"})
    make_clip(folder / LONG_VIDEO, frames=400, size=(640, 480))


def check_archive(kubectl, kubelet, node, manifests):
    footage, results = node.claims["skysift-footage"], node.claims["skysift-results"]
    alone = node.folder / "alone"
    graph = manifests / "archive/graph.yaml"
    subprocess.run([node.binary, "run", graph, footage, "--out", alone, "--backend=cpu"], capture_output=True)

    def runs_of(index):
        return [run for run in kubelet.runs.values() if run.index == index]

    def job_status():
        return kubectl.get("job", "skysift-archive")["status"]

    def has_ended():
        return any(
            condition["type"] in {"Complete", "Failed"} for condition in job_status().get("conditions", [])
        )

    # The pods keep their requests for a GPU, so that the scheduler has to count them.
    replace_in(manifests / "base/archive/job.yaml", "value: cuda", "value: cpu")
    limit = ["/usr/bin/prlimit", "--fsize=100000"]
    kubelet.under = lambda index: limit if index == SHORT_OF_SPACE and not runs_of(index) else ()
    apply(kubectl, manifests / "archive")

    kubelet.work_until(lambda: any(results.glob(f".{LONG_VIDEO}*partial")), "a half-written recording")
    (victim,) = runs_of(KILLED)
    victim.process.popen.kill()
    kubelet.work_until(has_ended, "the Job")

    codes = {index: [run.exit_code for run in runs_of(index)] for index in range(8)}
    print(f"Exit codes by shard: {codes}")
    assert codes == {index: [0] for index in range(8)} | {
        KILLED: [137, 0],
        DAMAGED: [3],
        SHORT_OF_SPACE: [1, 0],
    }
    assert job_status()["failedIndexes"] == str(DAMAGED) and DAMAGED_VIDEO in runs_of(DAMAGED)[0].process.log
    assert kubelet.most_at_once == GPUS
    resumed = runs_of(KILLED)[1].process.log
    assert LONG_VIDEO in sources_run(resumed) and "by an earlier run" in resumed, resumed
    assert digests_in(results) == digests_in(alone)
    print(f"{len(digests_in(alone))} recordings equal those of one process; {GPUS} pods ran at once")

    (footage / DAMAGED_VIDEO).unlink()
    kubectl("delete", "job", "skysift-archive")
    earlier = len(kubelet.runs)
    apply(kubectl, manifests / "archive")
    kubelet.work_until(has_ended, "the second Job")
    assert job_status()["completedIndexes"] == "0-7"
    assert not any(sources_run(run.process.log) for run in list(kubelet.runs.values())[earlier:])
    print("Without the damaged video, a second Job completes and does nothing again")


def check_cameras(kubectl, kubelet, node, manifests, server):
    def cameras_by_pod(count):
        """Waits for so many pods that know their number."""

        def ready():
            return [run for run in kubelet.running() if run.is_ready and f"/{count} has" in run.process.log]

        kubelet.work_until(lambda: len(ready()) == len(kubelet.running()) == count, f"{count} ready pods")
        return {run.index: first_source_of(run) for run in ready() if " has 0 " not in run.process.log}

    def first_source_of(run):
        endpoint = f"tcp://127.0.0.1:{run.process.ports['zeromq']}"
        keys = {
            "server_key": key_file("server.pub").read_text(),
            "secret_key": key_file("analyst.key").read_text(),
        }
        with closing(skysift.subscribe(endpoint, timeout=PATIENCE, **keys)) as messages:
            return next(messages).source

    key_file = node.folder.joinpath
    for name in ("server", "analyst"):
        subprocess.run([node.binary, "keygen", key_file(name)], capture_output=True, check=True)
    kubectl(
        *("create", "secret", "generic", "skysift-cameras", "--from-literal=CAMERA_PASSWORD=p@ss $word"),
        f"--from-file=SERVER_KEY={key_file('server.key')}",
        f"--from-file=SUBSCRIBER_KEYS={key_file('analyst.pub')}",
    )
    folder = manifests / "cameras"
    (folder / "graph.yaml").write_text(
        camera_graph(dict.fromkeys(["gate", "dock"], f"127.0.0.1:{server.port}"))
    )
    replace_in(folder / "kustomization.yaml", "# components", "components")
    apply(kubectl, folder)
    assert cameras_by_pod(2) == {0: "dock", 1: "gate"}
    print("Two pods are ready, and each publishes its camera")

    (victim,) = (run for run in kubelet.running() if run.index == 1)
    victim.process.popen.kill()
    kubelet.work_until(lambda: victim.exit_code == 137, "the killed pod")
    assert cameras_by_pod(2) == {0: "dock", 1: "gate"}
    print("A killed pod is replaced, and publishes again")

    earlier = kubelet.running()
    replace_in(folder / "kustomization.yaml", "count: 2", "count: 3")
    apply(kubectl, folder)
    assert cameras_by_pod(3) == {0: "dock", 1: "gate"}
    assert [run.exit_code for run in earlier] == [0, 0]
    results = node.claims["skysift-results"]
    wait_until(lambda: all(any((results / name).rglob("*.msgpack")) for name in ("dock", "gate")), "segments")
    print("With three replicas, the pods are replaced cleanly, and the one without a camera is ready too")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("skysift", type=Path)
    parser.add_argument("programs", type=Path, help="the folder of etcd, kubectl and the kube-* servers")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        claims = {name: folder / name for name in ("skysift-footage", "skysift-results")}
        node = Node(arguments.skysift.resolve(), folder, claims)
        manifests = shutil.copytree(MANIFESTS, folder / "manifests")
        clip = make_clip(folder / "clip.mp4", frames=10)
        with (
            control_plane(arguments.programs.resolve(), folder / "control") as kubectl,
            closing(Kubelet(kubectl, node, GPUS)) as kubelet,
        ):
            print(kubectl("version").splitlines()[-1])
            kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
            provide_claims(kubectl, node)
            make_footage(claims["skysift-footage"], clip)
            check_archive(kubectl, kubelet, node, manifests)
            with GStreamerServer(folder, {"live": [clip]}, Login("viewer", "p@ss $word")) as server:
                check_cameras(kubectl, kubelet, node, manifests, server)
    print("All is well")


if __name__ == "__main__":
    main()
