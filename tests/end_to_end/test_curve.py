"""Encryption and keys: the right ones get everything, and wrong ones get an error and count for nothing."""

import os
import stat

import pytest

import skysift
from curve_keys import key_with, seeded_key_pair
from publishing import FRAMES, PATIENCE, unused_endpoint


@pytest.fixture
def endpoint():
    with unused_endpoint("tcp") as text:
        yield text


class Pair:
    def __init__(self, program, name):
        result = program.command("keygen", name)
        assert result.returncode == 0, result.stderr
        self.secret_file, self.public_file = name.with_suffix(".key"), name.with_suffix(".pub")
        self.secret, self.public = self.secret_file.read_text().strip(), result.stdout.strip()


@pytest.fixture(scope="module")
def pairs(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    return [Pair(program, folder / name) for name in ("server", "friend", "stranger")]


def sink(endpoint, options, stage="gray"):
    return f'live: {{type: zeromq, input: [{stage}], bind: "{endpoint}", {options}}}'


def count_frames(endpoint, **keys):
    return sum(1 for _ in skysift.subscribe(endpoint, timeout=PATIENCE, **keys))


def test_keygen_keeps_the_secret_private_and_overwrites_nothing(program, tmp_path):
    pair = Pair(program, tmp_path / "a")
    assert stat.S_IMODE(pair.secret_file.stat().st_mode) == 0o600
    assert pair.public_file.read_text() == pair.public + "\n"

    again = program.command("keygen", tmp_path / "a")
    assert (again.returncode, again.stdout) == (1, "")
    assert "a.key: File exists" in again.stderr
    assert pair.secret_file.read_text().strip() == pair.secret

    pair.secret_file.unlink()
    assert "a.pub: File exists" in program.command("keygen", tmp_path / "a").stderr
    assert not pair.secret_file.exists()


def test_only_an_allowed_key_counts_as_a_subscriber(launch, clip, endpoint, pairs):
    server, friend, stranger = pairs
    options = f"secret_key_file: {server.secret_file}, allowed_keys_file: {friend.public_file}"
    run = launch.run([sink(endpoint, options, "large")], clip)
    run.await_log("waiting for a subscriber")

    for server_key, own, cause in [
        (None, None, "CURVE"),
        (stranger.public, friend, "is the server key right"),
        (server.public, stranger, "does not allow"),
        (server.public, None, "does not allow"),
    ]:
        with pytest.raises(skysift.HandshakeError, match=cause):
            count_frames(endpoint, server_key=server_key, secret_key=own and own.secret)
        arguments = ["--server-key", server_key] if server_key else []
        arguments += ["--secret-key-file", own.secret_file] if own else []
        command = launch.skysift("subscribe", endpoint, *arguments)
        assert (command.finish(), command.output) == (1, "")
        assert cause in command.log

    assert count_frames(endpoint, server_key=server.public, secret_key=friend.secret) == FRAMES
    assert run.finish() == 0
    assert f"public key {stranger.public} is not allowed" in run.log


def test_without_a_list_the_server_key_is_enough(launch, clip, endpoint, pairs):
    server = pairs[0]
    command = launch.skysift("subscribe", endpoint, "--server-key", server.public)
    run = launch.run([sink(endpoint, 'secret_key: "${KEY}"')], clip, env=os.environ | {"KEY": server.secret})
    assert (run.finish(), command.finish()) == (0, 0)
    assert command.output.count("\n") == FRAMES + 1
    assert server.secret not in run.log


def test_keys_as_a_windows_editor_saves_them(launch, clip, endpoint, pairs, tmp_path):
    server, friend, _ = pairs
    saved = {
        key: f"\ufeff{key}\r\n\r\n" for key in (server.secret, server.public, friend.secret, friend.public)
    }
    (tmp_path / "secret").write_text(saved[server.secret])
    (tmp_path / "allowed").write_text(saved[friend.public])
    launch.run(
        [sink(endpoint, f"secret_key_file: {tmp_path}/secret, allowed_keys_file: {tmp_path}/allowed")], clip
    )
    assert count_frames(endpoint, server_key=saved[server.public], secret_key=saved[friend.secret]) == FRAMES


def test_keys_from_other_programs_work_whatever_they_resemble(launch, clip, endpoint, tmp_path):
    server = seeded_key_pair(0, resembling="-.*")
    friend = seeded_key_pair(0, resembling="[^/]*:.*@.*")
    odd = [
        key_with(text) for text in ("rtsp://a:b@c", "http://a", "a${NAME}", "!tag", "&anchor", "[a]", "--")
    ]
    environment = os.environ | {"KEY": server.secret, "KEYS": " ".join([*odd, friend.public])}
    options = 'secret_key: "${KEY}", allowed_keys: "${KEYS}", subscribers: 2'
    run = launch.run([sink(endpoint, options)], clip, env=environment)
    secret_file = tmp_path / "friend.key"
    secret_file.write_text(friend.secret)
    keys = ["--server-key", server.public, "--secret-key-file", secret_file]
    command = launch.skysift("subscribe", endpoint, *keys)
    assert count_frames(endpoint, server_key=server.public, secret_key=friend.secret) == FRAMES
    assert (run.finish(), command.finish()) == (0, 0)


def test_keys_from_keygen_can_be_pasted_without_quotes(program, tmp_path):
    graph = tmp_path / "graph.yaml"
    for number in range(12):
        pair = Pair(program, tmp_path / str(number))
        options = f"secret_key: {pair.secret}\n    allowed_keys: {pair.public}"
        graph.write_text(f"sinks:\n  live:\n    type: zeromq\n    input: frame\n    {options}\n")
        result = program.command("check", graph, "--set", f"sinks.live.allowed_keys={pair.public}")
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("option", ["secret_key", "allowed_keys"])
@pytest.mark.parametrize("sign", "!&*@%[{>")
def test_a_key_that_yaml_misreads_is_refused_and_not_shown(program, tmp_path, option, sign):
    key = key_with(f"{sign}0hunter2")
    start = "sinks:\n  live:\n    type: zeromq\n    input: frame\n"
    (tmp_path / "with.yaml").write_text(f"{start}    {option}: {key}\n")
    (tmp_path / "without.yaml").write_text(start)
    for result in [
        program.command("check", tmp_path / "with.yaml"),
        program.command("check", tmp_path / "without.yaml", "--set", f"sinks.live.{option}={key}"),
    ]:
        assert result.returncode == 2
        assert "hunter2" not in result.stdout + result.stderr


def test_key_files_are_looked_for_beside_the_graph(launch, clip, endpoint, pairs, tmp_path):
    server, friend, _ = pairs
    (tmp_path / "server.key").write_text(server.secret)
    (tmp_path / "friend.pub").write_text(friend.public)
    launch.run([sink(endpoint, "secret_key_file: server.key, allowed_keys_file: friend.pub")], clip, cwd="/")
    assert count_frames(endpoint, server_key=server.public, secret_key=friend.secret) == FRAMES


def test_keys_for_a_publisher_without_any_are_an_error(launch, clip, endpoint, pairs):
    launch.run([sink(endpoint, "subscribers: 1")], clip)
    with pytest.raises(skysift.HandshakeError):
        count_frames(endpoint, server_key=pairs[0].public)


def test_check_does_not_print_the_secret(program, tmp_path):
    graph = tmp_path / "graph.yaml"
    graph.write_text(
        "stages:\n  gray: {type: grayscale, input: frame}\nsinks:\n  "
        + sink("tcp://127.0.0.1:1", "secret_key: hunter2")
    )
    result = program.command("check", graph)
    assert "secret_key=***" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr

    misspelt = program.command("check", graph, "--set", "sinks.life.secret_key=hunter2")
    assert "--set sinks.life.secret_key=***: unknown sink" in misspelt.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("secret_key: hunter2", "secret_key: expected a key of 40 characters"),
        ("secret_key_file: missing.key", "missing.key: No such file"),
        (f"secret_key_file: hunter2{'a' * 33}", "looks like a key itself"),
        ("secret_key: hunter2, secret_key_file: a.key", "give either"),
        (f"allowed_keys: {'a' * 40}", "allowed keys need secret_key"),
        (f"secret_key: {'a' * 40}, allowed_keys: {'a' * 40} hunter2", "allowed_keys, key 2: expected"),
        (f"secret_key: {'a' * 40}, allowed_keys_file: /dev/null", "expected at least one key"),
    ],
)
def test_unusable_keys_are_refused_unquoted(launch, clip, endpoint, options, cause):
    run = launch.run([sink(endpoint, options)], clip)
    assert run.finish() == 2
    assert cause in run.log
    assert "hunter2" not in run.log


@pytest.mark.parametrize("key", ["short", "~" * 40, "#" * 40])
def test_client_refuses_a_malformed_key(endpoint, key):
    with pytest.raises(ValueError, match="server_key: expected a key"):
        count_frames(endpoint, server_key=key)


@pytest.mark.parametrize(
    ("host", "has_key", "warnings"), [("*", False, 1), ("*", True, 0), ("localhost", False, 0)]
)
def test_open_endpoint_says_who_can_read_it(launch, clip, pairs, host, has_key, warnings):
    options = "subscribers: 0" + (f", secret_key_file: {pairs[0].secret_file}" if has_key else "")
    run = launch.run([sink(f"tcp://{host}:*", options)], clip)
    assert run.finish() == 0
    assert run.log.count("anyone who can reach") == warnings
