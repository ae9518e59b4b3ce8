"""The parameters of a `collect-bluesky` job, and the addresses that it uses."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from graph.core.errors import Problem
from graph.core.settings import Settings
from workers.collect import is_loopback

TASK = "collect-bluesky"
PUBLIC_STREAM = "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"
PUBLIC_API = "https://public.api.bsky.app"


class BlueskySettings(Settings):
    """Read by the command, so that running servers need not know them."""

    jetstream_url: str | None = None
    bluesky_api_url: str | None = None
    bluesky_plc_url: str = "https://plc.directory"


@dataclass(frozen=True)
class Request:
    """Accounts are DIDs, `sample` is a fraction, and times and spans are milliseconds."""

    url: str
    accounts: list[str] = field(default_factory=list)
    readers: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    languages: list[str] = field(default_factory=list)
    sample: float | None = None
    since: int | None = None
    until: int | None = None
    duration: int | None = None
    keep: int | None = None
    min_free: int = 0
    api_url: str | None = None
    # Whether `since` was the present.
    from_now: bool = False
    only_named: bool = False

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys([*self.accounts, *self.readers]))

    @property
    def chooses_posts(self) -> bool:
        return bool(self.accounts or self.words or self.languages or self.sample)

    @property
    def wants_everything(self) -> bool:
        return not (self.chooses_posts or self.readers)


@dataclass(frozen=True)
class HistoryRequest:
    """`history` names the parts to fetch, of `accounts` (DIDs) and of `posts` (at:// addresses).

    `since` and `until` are epoch milliseconds, and `limit` is the most items of each list.
    """

    api_url: str
    plc_url: str
    history: list[str]
    limit: int
    accounts: list[str] = field(default_factory=list)
    posts: list[str] = field(default_factory=list)
    since: int | None = None
    until: int | None = None
    min_free: int = 0


def api_address(text: str | None, stream: str) -> str | None:
    """The AppView's address. By default a stream on this machine has none, so nothing leaves it."""
    return text.strip().rstrip("/") if text else None if is_loopback(stream) else PUBLIC_API


def stream_address(text: str | None) -> str:
    """The checked WebSocket address, without secrets. A bare host means its `/subscribe`."""
    if not text:
        return PUBLIC_STREAM
    wrong = f"The Jetstream address is not valid; write it like {PUBLIC_STREAM}"
    try:
        parts = urlsplit(text.strip() if "://" in text else f"wss://{text.strip()}")
        scheme = parts.scheme.replace("http", "ws")
        if scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0:
            raise ValueError
        parts.hostname.encode("idna")
    except ValueError:
        raise Problem(f"{wrong}.") from None
    if parts.query or parts.fragment or "@" in parts.netloc:
        raise Problem(f"{wrong}, without a login or parameters.")
    return f"{scheme}://{parts.netloc}{parts.path.rstrip('/') or '/subscribe'}"
