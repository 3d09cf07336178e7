"""Runs the real binary with --http, and talks to it."""

import http.client
import json
import os
import re
import signal
import socket
from contextlib import closing
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from publishing import PATIENCE, Process, wait_until
from running import graph_of

TOKEN = "Wm7-qT2_xLp9.vB4/s+="
FEATURES = graph_of("features", features="type: sift, input: gray, upscale: false, max_keypoints: 200")
MARKUP = '<img src=x onerror=document.title=1> "a&b" +50%#?'


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        assert self.headers["Content-Type"] == "application/json", self.text
        return json.loads(self.body)


def read_reply(response):
    return Reply(response.status, response.headers, response.read())


class Daemon:
    """Use it in a `with`, which waits until it is ready. Wherever it listens, it is reached on loopback."""

    def __init__(self, binary, folder, *arguments, graph=FEATURES, address="0", token=TOKEN, env=None):
        (folder / "graph.yaml").write_text(graph)
        self.out = folder / "out"
        command = [binary, "run", folder / "graph.yaml", "--backend", "cpu", "--out", self.out]
        environment = os.environ | {"SKYSIFT_HTTP_TOKEN": token} | (env or {})
        self.process = Process([*command, "--http", address, *arguments], folder, env=environment)

    def __enter__(self):
        try:
            self.process.await_log("Serving on")
            self.bound, port = re.search(r"Serving on http://(.+?):(\d+)/", self.process.log).groups()
            self.port = int(port)
            self.url = f"http://127.0.0.1:{port}/"
            wait_until(lambda: self.get("/readyz").status == 200, "readiness")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.popen.kill()
        self.process.popen.wait()

    def stop(self):
        """Returns the log."""
        self.process.popen.send_signal(signal.SIGTERM)
        assert self.process.finish() == 0, self.process.log
        return self.process.log

    def request(self, method, path, body=None, token=None, headers=None):
        headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, headers)
            return read_reply(connection.getresponse())

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, token=TOKEN, **source):
        return self.request("POST", "/sources", json.dumps(source, default=str), token)

    def add(self, **source):
        reply = self.post(**source)
        assert reply.status == 201, reply.text
        return reply

    def delete(self, name, token=TOKEN):
        return self.request("DELETE", f"/sources/{name}", token=token)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def listing(self):
        return self.get("/sources", token=TOKEN).json()

    def await_run(self, name, condition):
        """Returns the latest run of that name, once it meets the condition."""
        found = []

        def is_met():
            found[:] = [run for run in self.listing()["runs"] if run["name"] == name]
            return found and condition(found[0])

        wait_until(is_met, f"the run {name}")
        return found[0]

    def metrics(self, **options):
        """Each sample's value, by its name, or by a tuple of that and its labels' values."""
        families = text_string_to_metric_families(self.get("/metrics", **options).text)
        samples = [sample for family in families for sample in family.samples]
        values = {(s.name, *s.labels.values()) if s.labels else s.name: s.value for s in samples}
        assert len(values) == len(samples), "a series is there twice"
        return values


def has_frames(run):
    return run["state"] == "running" and run["frames"] > 0
