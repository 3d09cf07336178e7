"""Health, metrics and sources over HTTP, its guards and limits, and the JSON log."""

import gzip
import http.client
import json
import os
import pty
import shutil
import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from urllib.parse import quote

import pytest

import skysift
from camera_servers import GStreamerServer, Login
from coded_video import coded_frames
from preloading import preload
from publishing import FRAMES, PATIENCE, unused_endpoint, wait_until
from running import Recording
from scripted_camera import ScriptedCamera
from serving import FEATURES, MARKUP, TOKEN, Daemon, has_frames, read_reply

AWKWARD_NAME = os.fsdecode(b'a"b\\c\n\x1b[31m caf\xe9 \xe2\x80\xa8.mp4')
AWKWARD_NAME_SHOWN = 'a"b\\c\n\x1b[31m caf\\xe9 \u2028.mp4'
POST = f"POST /sources HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n".encode()


@pytest.fixture
def start(skysift_bin, tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            Daemon(skysift_bin, tmp_path, *arguments, **options)
        )


@pytest.fixture(scope="module")
def idle(skysift_bin, tmp_path_factory):
    """For the tests that change nothing."""
    with Daemon(skysift_bin, tmp_path_factory.mktemp("idle"), env={"HIDDEN": "."}) as daemon:
        yield daemon
        assert daemon.listing()["sources"] == []
        assert TOKEN not in daemon.stop()


@pytest.fixture(scope="module")
def camera(clip):
    with ScriptedCamera(coded_frames(clip)) as camera:
        yield camera


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return read_reply(response)


# Starting and stopping


@pytest.mark.parametrize("address", ["0", ":0", "localhost:0", "127.0.0.1:0"])
def test_it_waits_for_sources_on_loopback(start, address):
    daemon = start(address=address)
    assert daemon.bound == "127.0.0.1"
    assert daemon.get("/healthz").text == "ok\n"
    assert daemon.request("HEAD", "/healthz").status == 200
    daemon.stop()


@pytest.mark.parametrize("address", ["", "http", "65536", "-1", "127.0.0.1:", "::1:0", "http://127.0.0.1:0"])
def test_a_malformed_address_is_refused(program, address):
    outcome = program.run(FEATURES, "--http", address)
    assert outcome.status == 2
    assert "--http" in outcome.log


def test_a_port_is_not_shared_but_is_free_after_a_stop(start, program, clip):
    daemon = start()
    outcome = program.run(FEATURES, clip, "--http", str(daemon.port))
    assert outcome.status == 1
    assert f"cannot listen on {daemon.port}: Address already in use" in outcome.log
    assert not outcome.out.exists()
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        other.bind(("127.0.0.1", daemon.port))
    daemon.stop()
    assert start(address=str(daemon.port)).port == daemon.port


def test_a_run_of_files_waits_in_good_health_and_ends_when_they_are_done(start, clip):
    with unused_endpoint("tcp") as endpoint:
        daemon = start(clip, "--publish", endpoint)
        daemon.process.await_log("(?i)waiting for .*subscriber")
        assert daemon.get("/healthz").status == 200
        refused = daemon.post(name="more", path=clip)
        assert (refused.status, "ends when its files are done" in refused.text) == (409, True)
        assert len(list(skysift.subscribe(endpoint, timeout=PATIENCE))) == FRAMES
    assert daemon.process.finish() == 0


# Health


@pytest.mark.parametrize("host", ["", "0.0.0.0:", "*:"])
def test_the_health_command_takes_the_address_that_the_run_was_given(start, program, host):
    daemon = start(address=f"{host}0")
    assert program.command("health", f"{host}{daemon.port}").returncode == 0


def test_the_health_command_fails_without_a_run(program):
    with unused_endpoint("tcp") as endpoint:
        result = program.command("health", endpoint.removeprefix("tcp://"))
    assert (result.returncode, "no run answers" in result.stderr) == (1, True)


def test_a_hung_disk_fails_health_until_it_is_back(start, program, clip, tmp_path):
    hung = tmp_path / "hung"
    hung.touch()
    env = preload("hung_disk", tmp_path) | {"HUNG_NAME": clip.name, "HUNG_WHILE": str(hung)}
    daemon = start("--stuck-after", "1", env=env)

    daemon.add(name="flight", path=clip)
    wait_until(lambda: 'stuck: sink "archive"' in daemon.get("/healthz").text, "the sink to be blamed")
    assert daemon.get("/healthz").status == 503
    probe = program.command("health", str(daemon.port))
    assert (probe.returncode, 'stuck: sink "archive"' in probe.stderr) == (1, True)
    hung.unlink()
    wait_until(lambda: daemon.get("/healthz").status == 200, "recovery")

    hung.touch()
    daemon.add(name="again", path=shutil.copy(clip, tmp_path / f"second-{clip.name}"))
    # A stop before the sink has reached the disk would drop the file, and leave nothing to drain.
    wait_until(lambda: daemon.metrics()["skysift_frames_total"] == 2 * FRAMES, "the second file")
    wait_until(lambda: 'stuck: sink "archive"' in daemon.get("/healthz").text, "the sink to hang again")
    daemon.process.popen.send_signal(signal.SIGTERM)
    wait_until(lambda: daemon.get("/readyz").status == 503, "readiness to end while it drains")
    hung.unlink()
    assert daemon.process.finish() == 0


def test_a_locked_state_fails_health_and_does_not_hold_up_a_stop(start, clip, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    daemon = start(inbox, "--watch", "--settle", "0.05", "--stuck-after", "1")
    with closing(
        sqlite3.connect(daemon.out / ".skysift/stored.db", timeout=PATIENCE, isolation_level=None)
    ) as state:
        state.execute("BEGIN IMMEDIATE")
        shutil.copy(clip, inbox)
        wait_until(lambda: "stuck: the state" in daemon.get("/healthz").text, "the state to be blamed")
        assert "database is locked" not in daemon.stop()


def test_a_dead_camera_and_a_missing_subscriber_are_not_stuck(start, clip):
    with unused_endpoint("tcp") as endpoint, unused_endpoint("tcp") as nobody:
        daemon = start("--publish", endpoint, "--stuck-after", "1")
        daemon.add(name="dead", url=nobody.replace("tcp", "rtsp"))
        daemon.add(name="flight", path=clip)
        wait_until(lambda: daemon.metrics()["skysift_frames_total"] == FRAMES, "the frames")
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.popen.wait(1.5)  # Both have now lasted longer than the limit.
        wait_until(lambda: daemon.get("/healthz").status == 200, "health")
        assert daemon.await_run("dead", lambda run: run["problem"])["state"] == "connecting"
        assert daemon.metrics()["skysift_camera_up", "dead"] == 0


# Sources and metrics


def test_files_are_added_listed_counted_and_removed(start, clip, tmp_path):
    daemon = start()
    series = set(daemon.metrics())
    folder = tmp_path / MARKUP
    folder.mkdir()
    shutil.copy(clip, folder / "good.mp4")
    (folder / AWKWARD_NAME).write_text("no video")

    entry = {"name": "card", "kind": "files", "location": str(folder)}
    assert daemon.add(name="card", path=folder, every=3, watch=False).json() == entry
    assert daemon.await_run("good.mp4", lambda run: run["state"] == "complete")["frames"] == FRAMES // 3
    assert daemon.await_run(AWKWARD_NAME_SHOWN, lambda run: run["state"] == "failed")["problem"]
    assert len(Recording(daemon.out / "good.mp4.msgpack").messages["features"]) == FRAMES // 3
    assert daemon.listing()["sources"] == [entry]
    assert daemon.post(name="card", path=clip).status == 409

    metrics = daemon.metrics()
    assert set(metrics) == series, "files must add no series"
    assert metrics["skysift_frames_total"] == FRAMES // 3
    assert metrics["skysift_sources_total", "complete"] == metrics["skysift_sources_total", "failed"] == 1
    seconds = {stage: metrics["skysift_stage_seconds_total", stage] for stage in ("gray", "features")}
    assert min(seconds.values()) > 0
    assert metrics["process_resident_memory_bytes"] > 1e7
    assert metrics["process_threads"] > 4
    assert metrics["process_open_fds"] > 4

    assert daemon.delete("card").status == 204
    assert daemon.delete("card").status == 404
    assert daemon.listing()["sources"] == []


def test_a_watched_folder_is_added(start, clip, tmp_path):
    daemon = start()
    (folder := tmp_path / "inbox").mkdir()
    assert daemon.add(name="inbox", path=folder, watch=True).json()["kind"] == "watch"
    shutil.copy(clip, folder)
    assert daemon.await_run(clip.name, lambda run: run["state"] == "complete")["frames"] == FRAMES
    assert daemon.delete("inbox").status == 204


def test_a_camera_comes_and_goes_and_its_secrets_show_nowhere(start, clip, tmp_path):
    password = 'Zq8@:/#"${HOME}Xv7'
    with GStreamerServer(tmp_path, {"Kp3path": [clip]}, Login("Ru5user", password)) as server:
        daemon = start("--log-format", "json", "-v")
        series = set(daemon.metrics())
        replies = [
            daemon.add(name="gate", url=server.url("Kp3path", f"Ru5user:{quote(password, safe='${}')}")),
            daemon.add(name="wrong", url=server.url("Kp3path", "Ru5user:Zq8")),
        ]
        daemon.await_run("gate", has_frames)
        daemon.await_run("wrong", lambda run: run["problem"])
        wait_until(lambda: daemon.metrics()["skysift_latency_seconds_count"] > 0, "a latency")
        metrics = daemon.metrics()
        assert (metrics["skysift_camera_up", "gate"], metrics["skysift_camera_up", "wrong"]) == (1, 0)
        assert metrics["skysift_cameras", "running"] == metrics["skysift_cameras", "connecting"] == 1
        assert metrics["skysift_camera_frames_total", "gate"] > 0
        assert daemon.listing()["sources"][0]["location"] == f"rtsp://127.0.0.1:{server.port}"

        server.kill()
        server.start()
        wait_until(lambda: daemon.metrics()["skysift_camera_reconnects_total", "gate"] > 0, "a reconnect")
        replies += [daemon.get("/sources"), daemon.get("/metrics")]
        assert daemon.delete("gate").status == daemon.delete("wrong").status == 204
        wait_until(lambda: set(daemon.metrics()) == series, "the cameras' series to go")
        daemon.await_run("gate", lambda run: run["state"] == "stopped")

    shown = "".join(reply.text for reply in replies) + daemon.stop() + str(list(daemon.out.rglob("*")))
    assert [secret for secret in ("Zq8", "Xv7", "Ru5user", "Kp3path", TOKEN) if secret in shown] == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "not valid JSON"),
        ('{"name": "a", "url": "rtsp://me:Zq8\n', "not valid JSON"),
        (b'{"name": "\xff"}', "not valid JSON"),
        ("[" * 8000, "one JSON object"),
        ('"name"', "one JSON object"),
        ('{"name": "a", "path": {}}', "one JSON object"),
        ('{"name": "a", "path": null}', "one JSON object"),
        ('{"name": "a", "name": "b"}', "given twice"),
        ('{"name": "a", "every": 1e999}', "too large"),
        ('{"path": "."}', "name is missing"),
        ('{"name": "../a", "path": "."}', "a name is"),
        ('{"name": "a"}', "either path or url"),
        ('{"name": "a", "pth": "."}', 'did you mean "path"'),
        ('{"name": "a", "path": ".", "every": 0}', "every is 0"),
        ('{"name": "a", "path": ".\\u0000"}', "expected text"),
        ('{"name": "a", "url": "file://me:Zq8@/clip.mp4"}', "must begin with rtsp://"),
        ('{"name": "a", "path": "${HIDDEN}"}', "${HIDDEN}: No such file"),
        (json.dumps({"name": "a", "path": __file__, "watch": True}), "only a directory"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_source_is_refused_with_the_cause(idle, body, cause):
    reply = idle.request("POST", "/sources", body, TOKEN)
    assert (reply.status, reply.headers.get_content_type()) == (400, "text/plain")
    assert cause in reply.text
    assert "Zq8" not in reply.text


# Who may do what


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], TOKEN * 2, TOKEN.lower()])
def test_changes_need_the_token(idle, clip, token):
    for reply in (idle.post(token, name="a", path=clip), idle.delete("a", token)):
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_without_a_token_changes_are_refused_with_advice(start, clip):
    daemon = start(token="")
    for token in (None, " ", TOKEN):
        reply = daemon.post(token, name="a", path=clip)
        assert (reply.status, "SKYSIFT_HTTP_TOKEN" in reply.text) == (403, True)
    assert daemon.get("/sources").json()["sources"] == []


def test_a_token_file_goes_before_the_environment(start, tmp_path):
    (tmp_path / "token").write_bytes(b"from-a-file-0123456789\r\n")
    daemon = start("--http-token-file", tmp_path / "token")
    assert daemon.delete("a", "from-a-file-0123456789").status == 404
    assert daemon.delete("a", TOKEN).status == 401


@pytest.mark.parametrize(
    "content", [None, "", "\n", "Zq8 Xv7", "Zq8" * 1000], ids=lambda text: repr(text)[:9]
)
def test_a_bad_token_file_is_refused(program, tmp_path, content):
    if content is not None:
        (tmp_path / "token").write_text(content)
    outcome = program.run(FEATURES, "--http", "0", "--http-token-file", tmp_path / "token")
    assert outcome.status == 2
    assert outcome.errors_about("token")
    assert "Zq8" not in outcome.log


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:80"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": ""},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Forwarded": "for=192.0.2.1"},
    ],
    ids=str,
)
def test_another_page_cannot_look(idle, headers):
    for path, allowed in (("/sources", 200), ("/preview?source=a", 404)):
        assert idle.get(path, headers=headers).status == 401
        assert idle.get(path, headers=headers, token=TOKEN).status == allowed
    assert idle.get("/healthz", headers=headers).status == 200


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:8080"])
def test_loopback_names_and_tunnels_may_look(idle, host):
    assert idle.get("/sources", headers={"Host": host}).status == 200


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_of_the_host_needs_the_token(idle):
    def status_for_nobody(**options):
        os.seteuid(65534)  # A socket belongs to whoever makes it.
        try:
            return idle.get("/sources", **options).status
        finally:
            os.seteuid(0)

    assert idle.get("/sources").status == 200
    assert (status_for_nobody(), status_for_nobody(token=TOKEN)) == (401, 200)


def test_no_reply_is_open_to_other_pages(idle):
    origin = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    preflight = idle.request("OPTIONS", "/sources", headers=origin)
    assert preflight.status == 405
    for reply in (preflight, *(idle.get(path, headers=origin) for path in ("/", "/sources", "/nothing"))):
        assert not [name for name in reply.headers if name.lower().startswith("access-control")]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        policy = set(reply.headers["Content-Security-Policy"].split("; "))
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= policy


def test_off_loopback_a_short_token_is_refused(program, tmp_path):
    (tmp_path / "token").write_text("\ufeff" + "Zq8" * 5 + "\r\n")
    outcome = program.run(FEATURES, "--http", "0.0.0.0:0", "--http-token-file", tmp_path / "token")
    assert (outcome.status, "could be guessed" in outcome.log, "Zq8" in outcome.log) == (2, True, False)


def test_off_loopback_looking_needs_the_token(start, camera):
    daemon = start(address="0.0.0.0:0")
    daemon.add(name="gate", url=camera.url)
    daemon.await_run("gate", has_frames)
    assert [daemon.get(path).status for path in ("/healthz", "/readyz", "/")] == [200] * 3
    assert [daemon.get(path).status for path in ("/sources", "/preview?source=gate")] == [401] * 2
    assert "gate" not in {key[-1] for key in daemon.metrics()}
    assert daemon.metrics()["skysift_cameras", "running"] == 1
    assert daemon.metrics(token=TOKEN)["skysift_camera_up", "gate"] == 1
    assert daemon.get("/metrics", token="wrong").status == 401


# Limits


@pytest.mark.parametrize(
    ("start_of_request", "status"),
    [
        pytest.param(b"GET /" + b"a" * 20000, 431, id="endless path"),
        pytest.param(b"GET / HTTP/1.1\r\nA: " + b"a" * 20000, 431, id="endless header"),
        pytest.param(b"GET / HTTP/1.1\r\n" + b"A: a\r\n" * 4000, 431, id="endless headers"),
        pytest.param(b"GET /" + b"a" * 4000 + b" HTTP/1.1\r\n\r\n", 414, id="long path"),
        pytest.param(POST + b"Content-Length: 8193\r\n\r\n", 413, id="long body"),
        pytest.param(POST + b"Content-Length: " + b"9" * 30 + b"\r\n\r\n", 413, id="vast body"),
        pytest.param(POST + b"Transfer-Encoding: chunked\r\n\r\n", 411, id="chunks"),
        pytest.param(POST + b"\r\n", 411, id="no length"),
        pytest.param(b"POST /sources HTTP/1.1\r\nContent-Length: 10\r\n\r\n", 401, id="no token"),
        pytest.param(b"\x16\x03\x01\x00\xff\r\n\r\n", 400, id="not HTTP"),
    ],
)
def test_a_request_past_a_limit_is_refused_before_it_ends(idle, start_of_request, status):
    with idle.connect() as connection:
        connection.sendall(start_of_request)
        assert reply_on(connection).status == status


def test_nothing_is_unpacked_or_multiplied(idle):
    packed = gzip.compress(b" " * 5_000_000)
    assert idle.request("POST", "/sources", packed, TOKEN, {"Content-Encoding": "gzip"}).status == 415
    reply = idle.get("/page.js", headers={"Range": "bytes=" + "0-," * 2500 + "0-", "Accept-Encoding": "br"})
    assert (reply.status, reply.body) == (200, idle.get("/page.js").body)


def test_the_largest_request_may_come_in_pieces(idle):
    request = POST + b"Content-Length: 8192\r\n\r\n" + b'{"name": "whole"}'.rjust(8192)
    with idle.connect() as connection:
        for at in range(0, len(request), 1000):
            connection.sendall(request[at : at + 1000])
            idle.get("/healthz")  # The piece has now been seen on its own.
        assert '"whole": give either path or url' in reply_on(connection).text


def test_slow_clients_starve_nobody_and_are_sent_away(start):
    daemon = start()
    before = daemon.metrics()
    with ExitStack() as stack:
        crowd = [stack.enter_context(daemon.connect()) for _ in range(300)]
        last = crowd[-1]
        last.sendall(b"GET /healthz HTTP/1.1\r\nA: ")
        assert daemon.get("/healthz").status == 200
        during = daemon.metrics()
        assert during["process_open_fds"] <= before["process_open_fds"] + 128
        assert during["process_threads"] == before["process_threads"]
        assert crowd[0].recv(1) == b"", "the oldest makes room, and gets no answer"

        def is_answered():
            last.sendall(b"a")  # Trickling buys no time.
            with suppress(TimeoutError):
                return last.recv(1, socket.MSG_PEEK)

        last.settimeout(0.3)
        wait_until(is_answered, "the time limit")
        last.settimeout(PATIENCE)
        assert reply_on(last).status == 408
        wait_until(lambda: daemon.metrics()["process_open_fds"] <= before["process_open_fds"], "closing")


# The JSON log


def test_the_json_log_has_an_object_a_line_and_no_bar(skysift_bin, clip, tmp_path):
    (tmp_path / AWKWARD_NAME).write_text("no video")
    ours, terminal = pty.openpty()
    command = [skysift_bin, "run", "features", clip, AWKWARD_NAME, "--backend", "cpu", "--log-format", "json"]
    assert subprocess.run(command, cwd=tmp_path, stderr=terminal, timeout=PATIENCE).returncode == 1
    os.close(terminal)
    log = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as stream:  # A terminal ends with EIO.
        while piece := stream.read(4096):
            log += piece

    entries = [json.loads(line) for line in log.decode().splitlines()]
    assert all(datetime.strptime(entry["time"], "%Y-%m-%dT%H:%M:%S.%fZ") for entry in entries)
    (error,) = [entry["message"] for entry in entries if entry["level"] == "error"]
    assert f"{AWKWARD_NAME_SHOWN}: " in error
    assert f"{clip.name}: complete, {FRAMES} frames" in [entry["message"] for entry in entries]


@pytest.mark.parametrize("arguments", [["run"], ["run", "features", "--no-such"], ["run", "missing.yaml"]])
def test_usage_errors_are_json_too(program, arguments):
    result = program.command(*arguments, "--log-format", "json")
    assert (result.returncode, json.loads(result.stderr)["level"]) == (2, "error")
