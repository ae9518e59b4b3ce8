"""Keeps each token within its rate limits, across all workers, by what X's headers say.

Redis counts down the calls that are left in a token's window. Where it knows nothing, one call
goes first to find out. That a window is used up is also noted in the store, which outlasts Redis.
"""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx2
from redis import Redis, RedisError

from graph.state.store import Store
from workers.collect.x.client import kind_of_refusal
from workers.collect.x.endpoints import ENDPOINTS

# How long others wait for a first call whose worker may have died.
_PROBE_MS = 35_000
# For a 429 that does not say when it ends.
_PAUSE_MS = 60_000

# Returns the window's name, the calls left before this one, and the milliseconds to its end.
_TAKE = """
    if redis.call('HSETNX', KEYS[1], 'window', ARGV[1]) == 1 then
        redis.call('HSET', KEYS[1], 'left', 0)
        redis.call('PEXPIRE', KEYS[1], ARGV[2])
    end
    local left = tonumber(redis.call('HGET', KEYS[1], 'left'))
    if left > 0 then redis.call('HINCRBY', KEYS[1], 'left', -1) end
    local ends = redis.call('HGET', KEYS[1], 'known') and redis.call('PTTL', KEYS[1]) or 50
    return {redis.call('HGET', KEYS[1], 'window'), left, ends}
"""
# Takes the window's name, and the calls and milliseconds that X says are left. Returns the calls.
_LEARN = """
    local window, left = unpack(redis.call('HMGET', KEYS[1], 'window', 'left'))
    if not window then return tonumber(ARGV[2]) end
    if window ~= ARGV[1] then
        -- The call was let through in an earlier window, but X may have counted it in this one.
        return redis.call('HINCRBY', KEYS[1], 'left', -1)
    elseif redis.call('HSETNX', KEYS[1], 'known', 1) == 1 then
        left = left + ARGV[2]
        redis.call('PEXPIRE', KEYS[1], ARGV[3])
    elseif tonumber(ARGV[2]) < tonumber(left) then
        left = ARGV[2]
        redis.call('PEXPIRE', KEYS[1], ARGV[3])
    end
    redis.call('HSET', KEYS[1], 'left', left)
    return tonumber(left)
"""


@dataclass(frozen=True)
class Ticket:
    """Permission for one call. The `first` in a window finds out how many are left."""

    name: str
    window: str
    first: bool


class Limits:
    def __init__(self, redis: Redis, store: Store) -> None:
        self.redis, self.store = redis, store
        self._take, self._learn = redis.register_script(_TAKE), redis.register_script(_LEARN)

    def take(self, token: str, endpoint: str) -> Ticket | float:
        """A ticket for one call with this token, or else the seconds to wait for one."""
        name, new = f"{token}-{endpoint}", secrets.token_hex(4)
        window, left, ends = self._take([f"x:left:{name}"], [new, _PROBE_MS])
        if window == new:
            rest = float(self.store.read(f"x-limits/{name}") or 0) - time.time()
            if rest <= 0:
                return Ticket(name, window, first=True)
            self._learn([f"x:left:{name}"], [window, 0, int(rest * 1000) + 1])
            return rest
        if left == 1:
            self._note_exhausted(name, ends)
        return Ticket(name, window, first=False) if left > 0 else ends / 1000

    def learn(self, ticket: Ticket, response: httpx2.Response | None) -> None:
        """Update the count from a call's headers. Never fails, since the answer is paid for."""
        key = f"x:left:{ticket.name}"
        with suppress(RedisError):
            if response is None or not (remaining := _remaining(response)):
                if ticket.first:
                    self.redis.delete(key)
                return
            if self._learn([key], [ticket.window, *remaining]) <= 0 and (
                ticket.first or not remaining[0]
            ):
                self._note_exhausted(ticket.name, remaining[1])
            if (
                ticket.first
                and (limit := response.headers.get("x-rate-limit-limit", "")).isdecimal()
            ):
                self.redis.hset("x:limits", ticket.name, limit)

    def stated_limits(self, tokens: list[str], endpoint: str) -> list[int | None]:
        """Each token's calls per window, where X has named them."""
        names = [f"{token}-{endpoint}" for token in tokens]
        return [int(limit) if limit else None for limit in self.redis.hmget("x:limits", names)]

    def drop(self, token: str) -> None:
        """Delete all that is stored about a token's limits."""
        for endpoint in ENDPOINTS:
            self.redis.hdel("x:limits", f"{token}-{endpoint}")
            self.store.remove(f"x-limits/{token}-{endpoint}")

    def _note_exhausted(self, name: str, milliseconds: int) -> None:
        self.store.write(f"x-limits/{name}", str(time.time() + milliseconds / 1000).encode())


def _remaining(response: httpx2.Response) -> tuple[int, int] | None:
    """The calls and milliseconds left in the window, by X's clock, since ours may be off."""
    headers = response.headers
    refused = response.status_code == 429 and kind_of_refusal(response) != "usage-capped"
    try:
        sent = parsedate_to_datetime(headers["date"]).timestamp()
        ends = max(int(headers["x-rate-limit-reset"]) - sent, 1)
        return 0 if refused else int(headers["x-rate-limit-remaining"]), int(ends * 1000)
    except KeyError, ValueError:
        return (0, _PAUSE_MS) if refused else None
