"""How to reach X, what it costs, and what it has permitted."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode

from graph.core.errors import Problem
from graph.core.settings import Settings
from workers.collect import is_loopback

Permit = Literal["guessing", "donation"]
Price = Annotated[float, Field(gt=0, le=100)]


def _checked_address(url: str) -> str:
    parts = urlsplit(url)
    secure = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
    if not (secure and parts.hostname) or parts.username or parts.query or parts.port == 0:
        raise ValueError("give a plain https:// address, or http:// on this machine")
    return url.rstrip("/")


def _split(words: str | list[str]) -> list[str]:
    return words.lower().replace(",", " ").split() if isinstance(words, str) else words


Address = Annotated[str, AfterValidator(_checked_address)]


class XSettings(Settings, env_prefix="FLOCKGRAPH_X_"):
    """Read by the command, and kept with its job. None is a secret."""

    api_url: Address = "https://api.x.com"
    permits: Annotated[list[Permit], NoDecode, BeforeValidator(_split)] = Field([])
    vocabulary: Literal["tweet", "post"] = "tweet"
    # Dollars for each item.
    post_price: Price = 0.005
    user_price: Price = 0.010
    stream_price: float = Field(0.005, ge=0, le=100)
    window_seconds: int = Field(600, ge=1, le=86_400)

    @property
    def simulated(self) -> bool:
        return is_loopback(self.api_url)

    def allows(self, permit: Permit) -> bool:
        return self.simulated or permit in self.permits

    def require(self, permit: Permit) -> None:
        if not self.allows(permit):
            raise Problem(
                f"X's terms forbid getting around its limits, which {permit} does; if X has "
                f"permitted it to you, say so with FLOCKGRAPH_X_PERMITS={permit}."
            )


def micros(dollars: float) -> int:
    """Dollars as whole microdollars, which the ledger holds. A price never rounds to 0."""
    return max(round(dollars * 1e6), dollars > 0)
