"""X bills an app for each item once a UTC day."""

import hashlib
from contextlib import suppress
from typing import Any

from redis import RedisError

from graph.core.clock import now
from workers.collect.x.credentials import shared_redis
from workers.collect.x.vault import Credential

_DAY_MS = 86_400_000


def billed(credential: Credential, kind: str, items: list[dict[str, Any]]) -> int:
    """How many of these items are new today. Where Redis cannot say, all are."""
    # Digests, so that Redis holds no id that `forget` would have to find.
    ids = {hashlib.sha256(str(item.get("id")).encode()).digest()[:8] for item in items}
    day = now() // _DAY_MS
    key = f"x:billed:{credential.client_id or credential.id}:{day}:{kind}"
    with suppress(RedisError):
        if ids:
            steps = shared_redis().pipeline()
            steps.sadd(key, *ids)
            steps.pexpireat(key, (day + 1) * _DAY_MS)
            return int(steps.execute()[0])
    return len(ids)
