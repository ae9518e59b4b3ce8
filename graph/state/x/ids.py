"""The Snowflake ids of the graph's posts, from which the collector learns X's servers."""

from collections.abc import Iterator

from graph.core.db import Database

# A retweet's id is on its edge. Context, such as a quoted post, is no part of a sample.
_POSTS = """
    CALL () {
        MATCH (t:Tweet) WHERE t.collected RETURN t.id AS id, t.created_at AS at
        UNION ALL
        MATCH ()-[r:RETWEETED]->() UNWIND r.records AS id
        RETURN id, CASE WHEN size(r.records) = 1 THEN r.at END AS at
    }
    WITH id, at WHERE id =~ '[1-9][0-9]{10,17}|[1-8][0-9]{18}'
    WITH toInteger(id) AS id, at
    WITH id, at, id / 4194304 + $epoch AS made
    WHERE id > $after AND $since <= made < $until
        AND (at IS NULL OR abs(at.epochMillis - made) < $slack)
    RETURN made / 3600000 AS hour, collect(id) AS ids
"""
# Tables often lose the time zone. An id that is further from its post's time is no Snowflake.
_MAX_SKEW_MS = 2 * 86_400_000


def post_ids(db: Database, epoch: int, after: int, since: int, until: int) -> Iterator[list[int]]:
    """Yield, in lists of one hour, the Snowflake ids above `after` made in [since, until).

    The times, and Snowflake's `epoch`, are in epoch milliseconds.
    """
    with db.session() as session:
        bounds = {"after": after, "since": since, "until": until}
        for record in session.run(_POSTS, bounds, epoch=epoch, slack=_MAX_SKEW_MS):
            yield record["ids"]
