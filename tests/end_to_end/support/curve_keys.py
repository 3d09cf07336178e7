"""CURVE keys as other programs make them. Their Z85 text may resemble a login, a URL or YAML's syntax."""

import random
import re
from typing import NamedTuple

import zmq
from zmq.utils import z85


class KeyPair(NamedTuple):
    public: str
    secret: str


def seeded_key_pair(seed, resembling=".*"):
    """The first pair whose public key matches the regular expression."""
    generator = random.Random(seed)
    while True:
        secret = z85.encode(generator.randbytes(32))
        public = zmq.curve_public(secret).decode()
        if re.fullmatch(resembling, public):
            return KeyPair(public, secret.decode())


def key_with(text):
    """A valid key that begins with `text`. Nobody has the secret key that would go with it."""
    key = text.ljust(40, "0")
    assert z85.encode(z85.decode(key)).decode() == key
    return key
