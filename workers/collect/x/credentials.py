"""Hand out valid tokens within their rate limits, and refresh or retire them."""

import random
import time
from functools import cache

from redis import Redis
from redis.lock import Lock

from graph.core.errors import NotReady
from workers.collect.x import oauth
from workers.collect.x.endpoints import ENDPOINTS, RATE_WINDOW_SECONDS
from workers.collect.x.limits import Limits, Ticket
from workers.collect.x.vault import Credential, Vault
from workers.runtime.settings import WorkerSettings

# Calls per window that a token is counted on for until X has named its limit.
ASSUMED_LIMIT = 900
# A token is refreshed this long before it ends, and not again for as long.
_MARGIN_SECONDS = 60


@cache
def shared_redis() -> Redis:
    url = WorkerSettings().redis_url.get_secret_value()
    return Redis.from_url(url, decode_responses=True, socket_timeout=10)


def lock(id: str) -> Lock:
    """Held while a stored token changes, since a refresh token works only once."""
    return shared_redis().lock(f"x:token:{id}", timeout=45, blocking_timeout=50)


class Credentials:
    """The tokens that were added for `api_url`: the operator's, and perhaps the donated ones."""

    def __init__(self, api_url: str, donated: bool = False) -> None:
        self.api_url, self.donated, self.vault = api_url, donated, Vault()
        self.limits = Limits(shared_redis(), self.vault.store)
        self._cached: list[Credential] = []
        self._cached_until = 0.0

    def usable(self, kind: str | None = None) -> list[Credential]:
        """The tokens that are not retired, of one `kind` or of both. Cached for ten seconds."""
        if time.monotonic() > self._cached_until:
            self._cached, self._cached_until = self.vault.all(), time.monotonic() + 10
        return [
            c
            for c in self._cached
            if c.api_url == self.api_url
            and not c.retired
            and (self.donated or not c.donated)
            and kind in (None, c.kind)
        ]

    def require(self, endpoint: str) -> list[Credential]:
        """The tokens that may call `endpoint`. Raises `NotReady` if there are none."""
        form = ENDPOINTS[endpoint]
        kind = "user" if form.needs_user else "app" if form.needs_app else None
        if kind == "user" and not self.usable("user") and self.usable():
            raise NotReady(
                "X lists likers only to a user's token; add one with `flockgraph collect tokens "
                "add`, or use --only retweets."
            )
        if tokens := self.usable(kind):
            return tokens
        raise NotReady(
            f"There is no working {'app ' * form.needs_app}token for {self.api_url}; "
            "add one with `flockgraph collect tokens add`."
        )

    def calls_per_second(self, limit: int | None) -> float:
        """The tokens' rate of post lookups, at `limit` calls a window each or else at X's."""
        limits = self.limits.stated_limits([c.id for c in self.require("tweets")], "tweets")
        return sum(limit or stated or ASSUMED_LIMIT for stated in limits) / RATE_WINDOW_SECONDS

    def take(self, endpoint: str) -> tuple[Credential, Ticket] | float:
        """A token and its ticket for one call, or else the seconds until one may be free."""
        tokens, waits = self.require(endpoint), []
        for candidate in random.sample(tokens, len(tokens)):
            ticket = self.limits.take(candidate.id, endpoint)
            if not isinstance(ticket, Ticket):
                waits.append(ticket)
                continue
            credential = None
            try:
                credential = self._current(candidate.id)
            finally:
                if not credential:
                    self.limits.learn(ticket, None)
            if credential:
                return credential, ticket
            waits.append(0)
        return min(waits)

    def renew(self, stale: Credential) -> Credential | None:
        """Replace a token that has ended or was refused. None if it had to be retired."""
        with lock(stale.id):
            stored = self.vault.get(stale.id)
            if not stored or stored.access_token != stale.access_token:
                return stored if stored and not stored.retired else None
            if stored.refresh_token and time.time() > stored.refreshed_at + _MARGIN_SECONDS:
                try:
                    changes = oauth.refresh(stored) | {"refreshed_at": time.time()}
                except oauth.Refused:
                    pass
                else:
                    self.vault.put(fresh := stored.model_copy(update=changes))
                    return fresh
        self.retire(stale, "X no longer accepts it")
        return None

    def retire(self, credential: Credential, reason: str) -> None:
        with lock(credential.id):
            stored = self.vault.get(credential.id)
            if stored and stored.access_token == credential.access_token:
                self.vault.put(Credential(**stored.shown() | {"retired": reason}))
        self._cached_until = 0

    def _current(self, id: str) -> Credential | None:
        """The token, refreshed if due. It is read for each call, so a withdrawal counts at once."""
        stored = self.vault.get(id)
        if not stored or stored.retired:
            self._cached_until = 0
            return None
        ends = stored.expires_at or float("inf")
        if time.time() > max(ends - _MARGIN_SECONDS, stored.refreshed_at + _MARGIN_SECONDS):
            return self.renew(stored)
        return stored
