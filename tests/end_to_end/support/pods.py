"""Runs the command of a Kubernetes pod on this host, as a kubelet would in a container.

Volumes become folders, and ports free ones on loopback. The user, limits and read-only root are left out.
"""

import http.client
import re
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from media import ROOT
from publishing import PATIENCE, Process, unused_endpoint

MANIFESTS = ROOT / "docker/kubernetes"


@dataclass
class Node:
    """What pods can refer to, by name: the data of ConfigMaps and Secrets, and the folder of each claim."""

    binary: Path
    folder: Path
    claims: dict
    config_maps: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)


def environment_of(pod, container, node):
    environment = {}
    for source in container.get("envFrom", []):
        environment |= node.secrets[source["secretRef"]["name"]]
    for variable in container["env"]:
        if "value" in variable:
            environment[variable["name"]] = variable["value"]
        else:
            path = variable["valueFrom"]["fieldRef"]["fieldPath"]
            section, key = re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", path).groups()
            environment[variable["name"]] = pod["metadata"].get(section, {}).get(key, "")
    return environment


class PodProcess(Process):
    """`under` is a command that starts the binary, such as prlimit with its options."""

    def __init__(self, pod, node, under=()):
        (self.container,) = pod["spec"]["containers"]
        self._node = node
        self._reservations = ExitStack()
        self.ports = {port["name"]: self._reserve_port() for port in self.container["ports"]}
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        self._mounts = {
            mount["mountPath"]: self._mount(volumes[mount["name"]])
            for mount in self.container["volumeMounts"]
        }
        environment = environment_of(pod, self.container, node)
        arguments = [
            self._on_host(re.sub(r"\$\((\w+)\)", lambda name: environment.get(name[1], name[0]), argument))
            for argument in self.container["args"]
        ]
        environment["TMPDIR"] = self._mounts["/tmp"]
        super().__init__([*under, node.binary, *arguments], node.folder, env=environment, cwd=node.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()
        self._reservations.close()

    def exit_code(self):
        """As a container runtime reports it. It waits for the end."""
        status = self.finish()
        return status if status >= 0 else 128 - status

    def passes(self, probe):
        """`probe` is a key of the container, such as readinessProbe."""
        request = self.container[probe]["httpGet"]
        connection = http.client.HTTPConnection("127.0.0.1", self.ports[request["port"]], timeout=PATIENCE)
        try:
            with closing(connection):
                connection.request("GET", request["path"])
                return connection.getresponse().status == 200
        except OSError:
            return False

    def _reserve_port(self):
        return int(self._reservations.enter_context(unused_endpoint("tcp")).rpartition(":")[2])

    def _mount(self, volume):
        if "persistentVolumeClaim" in volume:
            return str(self._node.claims[volume["persistentVolumeClaim"]["claimName"]])
        folder = tempfile.mkdtemp(dir=self._node.folder)
        if "configMap" in volume:
            for name, text in self._node.config_maps[volume["configMap"]["name"]].items():
                Path(folder, name).write_text(self._on_loopback(text))
        return folder

    def _on_loopback(self, text):
        """A port that the container does not declare is an error."""
        ports = {port["containerPort"]: self.ports[port["name"]] for port in self.container["ports"]}
        return re.sub(r"(?:0\.0\.0\.0|\*):(\d+)", lambda port: f"127.0.0.1:{ports[int(port[1])]}", text)

    def _on_host(self, argument):
        mounted = "|".join(map(re.escape, self._mounts))
        return self._on_loopback(re.sub(mounted, lambda path: self._mounts[path[0]], argument))


def camera_graph(hosts):
    """The shipped graph for cameras, with the host of each replaced."""
    graph = (MANIFESTS / "cameras/graph.yaml").read_text()
    return re.sub(r"(\w+)\.example", lambda camera: hosts[camera[1]], graph)
