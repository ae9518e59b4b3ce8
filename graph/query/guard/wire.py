"""Bounds what a query's connection may bring into this process, and for how long.

The driver reads a whole row before it shows any of it, one row can hold gigabytes, and leaving a
result early reads all that is under way. It has no settings for this, so here, and only here, we
reach for its socket.
"""

import math
import re
from typing import Any

from neo4j import Transaction


class Overflow(Exception):
    """More arrived than the result may hold."""


class Wire:
    """Takes over the socket of a transaction, whose connection must serve nothing after it."""

    def __init__(self, transaction: Transaction, seconds: float) -> None:
        self.allowance = math.inf  # bytes
        self._connection: Any = transaction._connection
        self._connection.socket.set_read_deadline(seconds)
        self._connection.inbox._socket = self

    def recv_into(self, buffer: memoryview, size: int) -> int:
        received = self._connection.socket.recv_into(buffer, size)
        self.allowance -= received
        if self.allowance < 0:
            raise Overflow
        return received

    def server_version(self) -> tuple[int, ...]:
        """The first two numbers of Neo4j's version, such as (5, 26) or (2026, 10)."""
        return tuple(map(int, re.findall(r"[/.](\d+)", self._connection.server_info.agent)[:2]))

    def close(self) -> None:
        """Hang up, which makes Neo4j end the transaction and roll it back."""
        self._connection.kill()
