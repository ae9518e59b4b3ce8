"""What the tokens cover, now and with more of them, and its drawing in SVG's coordinates."""

import math
import threading
import time
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from graph.core.db import Database
from graph.core.errors import NotReady
from workers.collect.x.credentials import ASSUMED_LIMIT, Credentials
from workers.collect.x.endpoints import RATE_WINDOW_SECONDS
from workers.collect.x.samples import Samples
from workers.collect.x.shares import Shares, tokens_per_triplet

# The plot's edges within a picture of 640 by 300.
LEFT, RIGHT, TOP, BOTTOM = 48, 616, 16, 256
# Anyone may ask for a page, so the graph is read no more often than this.
_CACHE_SECONDS = 600
_reading = threading.Lock()


@dataclass
class Coverage:
    tokens: int
    donors: int
    # None until the study has seen enough ids.
    shares: Shares | None
    limit: float

    def percent(self, tokens: float) -> float:
        return self.shares.coverage(tokens / tokens_per_triplet(self.limit)) if self.shares else 0

    def chart(self) -> dict:
        """Coverage by number of tokens, up to four times today's or to half of all posts."""
        assert self.shares
        half = self.shares.needed(self.percent(math.inf) / 2) * tokens_per_triplet(self.limit)
        across = _ticks(max(4 * self.tokens, half, 5))
        up = _ticks(min(self.percent(across[-1]), 100))

        def x(tokens: float) -> float:
            return round(LEFT + (RIGHT - LEFT) * tokens / across[-1], 1)

        def y(percent: float) -> float:
            return round(BOTTOM - (BOTTOM - TOP) * percent / up[-1], 1)

        def line(last: float) -> str:
            return " ".join(f"{x(n)},{y(self.percent(n))}" for n in np.linspace(0, last, 80))

        return {
            "box": {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
            "across": [(x(n), f"{n:,g}") for n in across],
            "up": [(y(n), f"{n:g}%") for n in up],
            "curve": line(across[-1]),
            "reached": line(self.tokens),
            "now": {"x": x(self.tokens), "y": y(self.percent(self.tokens))},
        }


def current(db: Database, api_url: str) -> Coverage:
    credentials = Credentials(api_url, donated=True)
    tokens, limit = credentials.usable(), float(ASSUMED_LIMIT)
    if tokens:
        limit = credentials.calls_per_second(None) * RATE_WINDOW_SECONDS / len(tokens)
    with _reading:
        shares = _shares(db, time.time() // _CACHE_SECONDS)
    return Coverage(len(tokens), sum(token.donated for token in tokens), shares, limit)


@lru_cache(maxsize=1)
def _shares(db: Database, period: float) -> Shares | None:
    try:
        return Samples.of(db).shares()
    except NotReady:
        return None


def _ticks(most: float) -> list[float]:
    """Round numbers from 0 to `most` or just above."""
    power = 10 ** math.floor(math.log10(most / 5))
    step = next(n * power for n in (1, 2, 5, 10) if 5 * n * power >= most)
    return [round(n * step, 6) for n in range(math.ceil(most / step) + 1)]
