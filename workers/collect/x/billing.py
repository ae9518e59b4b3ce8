"""X bills an app for each item once a UTC day."""

import hashlib
from contextlib import suppress
from typing import Any

from redis import RedisError

from graph.core.clock import now
from graph.core.schema import DAY
from workers.collect.x.credentials import shared_redis
from workers.collect.x.vault import Credential


def newly_billed(credential: Credential, kind: str, items: list[dict[str, Any]]) -> int:
    """Note these items as billed today, and return how many were not yet; all, without Redis."""
    # Digests, so that Redis holds no id that `forget` would have to find.
    ids = {hashlib.sha256(str(item.get("id")).encode()).digest()[:8] for item in items}
    day = now() // DAY
    key = f"x:billed:{credential.client_id or credential.id}:{day}:{kind}"
    with suppress(RedisError):
        if ids:
            pipeline = shared_redis().pipeline()
            pipeline.sadd(key, *ids)
            pipeline.pexpireat(key, (day + 1) * DAY)
            return int(pipeline.execute()[0])
    return len(ids)
