"""Connections that last long, and those to or from something else than a subscriber and its publisher."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
import zmq

import skysift
from publishing import FRAMES, PATIENCE, unused_endpoint, wait_until, zeromq_sink

ESTABLISHED = "01"
NO_TIMER = "00"


@pytest.fixture
def endpoint():
    with unused_endpoint("tcp") as text:
        yield text


@pytest.fixture
def context():
    with zmq.Context() as made:
        made.linger, made.rcvtimeo = 0, PATIENCE * 1000
        yield made


def port_of(endpoint):
    return int(endpoint.rpartition(":")[2])


def count_frames(endpoint):
    return sum(1 for _ in skysift.subscribe(endpoint, timeout=PATIENCE))


def timers_of_connections_to(endpoint):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    remote = f"0100007F:{port_of(endpoint):04X}"
    return [row[5].partition(":")[0] for row in rows if row[2:4] == [remote, ESTABLISHED]]


def test_paused_subscribers_send_no_keep_alives(launch, clip, endpoint):
    """A minute after the publisher's exit, one would be reset, and libzmq would drop the unread tail."""
    run = launch.run([zeromq_sink("huge", endpoint, subscribers=2)], clip)
    launch.skysift("subscribe", endpoint)
    with closing(skysift.subscribe(endpoint, timeout=PATIENCE)) as messages:
        next(messages)
        wait_until(lambda: timers_of_connections_to(endpoint) == [NO_TIMER] * 2, "the timers to stop")
        assert run.is_running()


def test_waiting_client_probes_the_publisher(context, endpoint, monkeypatch):
    monkeypatch.setattr("skysift._subscriber._ROUNDS_BETWEEN_PROBES", 1)
    with ThreadPoolExecutor() as pool, context.socket(zmq.XPUB) as publisher:
        publisher.xpub_verbose = True
        publisher.bind(endpoint)
        messages = pool.submit(list, skysift.subscribe(endpoint, "gray", timeout=PATIENCE, strict=False))
        assert [publisher.recv() for _ in range(3)] == [b"\1gray/"] * 3
    assert messages.result() == []


def test_browser_does_not_count_as_a_subscriber(launch, clip, endpoint):
    run = launch.run([zeromq_sink("gray", endpoint)], clip)
    run.await_log("waiting for a subscriber")
    with socket.create_connection(("127.0.0.1", port_of(endpoint)), PATIENCE) as browser:
        browser.sendall(
            b"GET / HTTP/1.1\r\nHost: localhost\r\nUser-Agent: Mozilla/5.0\r\nAccept: text/html\r\n\r\n"
        )
        with suppress(ConnectionResetError), browser.makefile("rb") as answer:
            assert b"gray" not in answer.read()
    assert count_frames(endpoint) == FRAMES
    assert run.finish() == 0


def test_subscribers_outlast_another_type_of_socket(launch, clip, context, endpoint):
    with context.socket(zmq.PUSH) as stranger:
        stranger.bind(endpoint)
        subscribers = [
            launch.skysift("subscribe", endpoint),
            launch.python(f"import skysift\nfor m in skysift.subscribe({endpoint!r}, ends=True): print(m)"),
        ]
        for subscriber in subscribers:
            subscriber.await_log("is no publisher")
    context.term()  # Waits until the port is free.

    assert launch.run([zeromq_sink("gray", endpoint, subscribers=2)], clip).finish() == 0
    for subscriber in subscribers:
        assert (subscriber.finish(), subscriber.output.count("\n")) == (0, FRAMES + 1)
        assert subscriber.log.count("is no publisher") == 1
