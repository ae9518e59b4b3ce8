"""Calls to Bluesky's AppView and to accounts' own servers, at a pace that they allow."""

import ipaddress
import json
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from graph.core.errors import NotFound, Problem
from graph.state.jobs import Cancelled
from workers.collect import is_loopback
from workers.collect.bluesky.request import PUBLIC_API

Object = dict[str, Any]
IDS_PER_CALL = 25
# Seconds between calls. An account's server allows 3,000 in five minutes, and the AppView does
# not say.
PACE = 0.11
TRIES = 8
LONGEST_WAIT = 300
MAX_ANSWER_BYTES = 64 << 20


class NoAnswer(Problem):
    """A server is away or busy. `reset` is when its rate limit lifts, in epoch seconds."""

    reset = 0


class Api:
    """`url` is the AppView's. A call is tried `tries` times, or until `stop` is set."""

    def __init__(
        self, url: str | None, tries: int = TRIES, stop: threading.Event | None = None
    ) -> None:
        self.url, self._stop, self._next_at = url, stop or threading.Event(), 0.0
        self._is_local = is_loopback(url or "")
        self._http = httpx2.Client(timeout=30, trust_env=not self._is_local)
        self._retrying = Retrying(
            retry=retry_if_exception_type(NoAnswer),
            stop=stop_after_attempt(tries),
            wait=_back_off,
            sleep=self._sleep,
            reraise=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    @property
    def address(self) -> str:
        """The `url`; an error if there is none."""
        if not self.url:
            raise Problem(
                f"This has to be looked up; add --api-url {PUBLIC_API}, or set "
                "FLOCKGRAPH_BLUESKY_API_URL. A DID needs no lookup."
            )
        return self.url

    def call(self, method: str, server: str | None = None, **parameters: Any) -> Object:
        """The answer of the AppView, or of `server`. Raises `NotFound` if it refuses."""
        return self._retrying(self._get, f"{server or self.address}/xrpc/{method}", parameters)

    def pages(
        self, method: str, server: str | None = None, cursor: str | None = None, **parameters: Any
    ) -> Iterator[Object]:
        """A list's pages from `cursor` on. Only the last has no `cursor`; any may be short."""
        seen = {cursor}
        while True:
            more = {"cursor": cursor} if cursor else {}
            page = self.call(method, server, limit=100, **parameters, **more)
            cursor = str(page.get("cursor") or "")
            page["cursor"] = cursor if cursor not in seen else ""
            yield page
            if not page["cursor"]:
                return
            seen.add(cursor)

    def server_of(self, did: str, plc_url: str) -> str:
        """The address of the server that holds an account's records."""
        if did.startswith("did:web:"):
            url = f"{self._public('https://' + did.removeprefix('did:web:'))}/.well-known/did.json"
        else:
            url = f"{plc_url.rstrip('/')}/{did}"
        match self._retrying(self._get, url, {}):
            case {"service": [*services]}:
                for service in services:
                    match service:
                        case {"id": str(id), "serviceEndpoint": str(server)}:
                            if id.endswith("#atproto_pds"):
                                return self._public(server)
        raise NotFound("the account names no server")

    def _public(self, url: str) -> str:
        """An address that an account's owner chose, which must not lead into this network."""
        try:
            parts = urlsplit(url)
            if self._is_local:
                is_allowed = is_loopback(url)
            else:
                found = socket.getaddrinfo(parts.hostname, parts.port)
                addresses = (ipaddress.ip_address(entry[4][0]) for entry in found)
                is_allowed = parts.scheme == "https" and all(ip.is_global for ip in addresses)
        except OSError, ValueError:
            is_allowed = False
        if not is_allowed:
            raise NotFound("the account's server is not a public HTTPS host")
        return f"{parts.scheme}://{parts.netloc}"

    def _get(self, url: str, parameters: Object) -> Object:
        self._sleep(self._next_at - time.monotonic())
        self._next_at = time.monotonic() + (0 if self._is_local else PACE)
        host, body = urlsplit(url).hostname, bytearray()
        try:
            with self._http.stream("GET", url, params=parameters) as reply:
                if reply.status_code == 429 or reply.is_server_error:
                    busy = NoAnswer(f"{host} answered with HTTP {reply.status_code}")
                    reset = reply.headers.get("ratelimit-reset", "")
                    busy.reset = int(reset) if reply.status_code == 429 and reset.isdecimal() else 0
                    raise busy
                if not reply.is_success:
                    raise NotFound(f"{host} does not show it (HTTP {reply.status_code})")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise NotFound(f"{host} sent more than {MAX_ANSWER_BYTES >> 20} MB")
            return {**json.loads(body)}
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise NoAnswer(f"{host} did not answer") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise NotFound(f"{host} did not answer as Bluesky does") from error

    def _sleep(self, seconds: float) -> None:
        if self._stop.wait(max(seconds, 0)):
            raise Cancelled("The job was cancelled.")


def _back_off(attempt: RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    reset = error.reset if isinstance(error, NoAnswer) else 0
    return min(max(2**attempt.attempt_number / 8, reset - time.time()), LONGEST_WAIT)
