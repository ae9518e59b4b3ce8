"""Loopback ports for a home's servers."""

import random
import socket
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

HOST = "127.0.0.1"
LISTENERS = ("neo4j", "redis", "web")
# Above the well-known services, and below where Linux and macOS put outgoing connections.
RANGE = range(20_000, 32_000)


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # The servers do the same, so a closed connection that lingers is no obstacle.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def choose(taken: Collection[int]) -> dict[str, int]:
    """Pick a free port for each listener, none of them in `taken`."""
    candidates = [port for port in RANGE if port not in taken]
    # At random, because a stopped home in some other folder keeps ports that we cannot know.
    random.SystemRandom().shuffle(candidates)
    candidates.sort(key=_ephemeral().__contains__)
    return dict(zip(LISTENERS, islice(filter(is_free, candidates), len(LISTENERS)), strict=True))


def _ephemeral() -> range:
    """The ports that an outgoing connection may take while the study is stopped."""
    with suppress(OSError):
        low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
        return range(low, high + 1)
    return range(49_152, 65_536)
