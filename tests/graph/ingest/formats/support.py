"""Records to build files from, and ways to see what a file gives."""

import json

from hypothesis import strategies as st

from graph.ingest.batch import Batch
from graph.ingest.formats import inputs
from graph.ingest.formats.parse import parts
from graph.ingest.formats.reading import Options, Reading

V1_TIME = "Wed Oct 10 20:19:24 +0000 2018"
TIME = "2018-10-10T20:19:24Z"
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a{}[]",\\\n😀', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner),
    max_leaves=6,
)


class Read:
    """Everything that one file gives, without a database."""

    def __init__(self, path, **options):
        self.reading = Reading(next(inputs.find(path)), Options(**options))
        found = list(parts(self.reading))
        self.batch = Batch.concat(part.batch for part in found)
        self.rejects = [(line, why) for part in found for line, _, why in part.rejects.rows()]

    def __call__(self, table, *columns):
        """The distinct rows that have all of `columns`, with times as text."""
        rows = self.batch.table(table).select(columns).drop_nulls().rows()
        rows = {tuple(map(_plain, row)) for row in rows}
        return {row[0] for row in rows} if len(columns) == 1 else rows

    @property
    def engaged(self):
        return self("engagements", "user_id", "action", "tweet_id")

    @property
    def follows(self):
        return self("follows", "follower_id", "followed_id")

    @property
    def notes(self):
        return " ".join(self.reading.notes)


def _plain(value):
    if hasattr(value, "isoformat"):
        return value.isoformat().replace("+00:00", "Z")
    return tuple(value) if isinstance(value, list) else value


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def v1_user(id, **more):
    return {"id_str": str(id), "screen_name": f"user_{id}", "followers_count": 5} | more


def v1_post(id, author, /, **more):
    post = {"id_str": str(id), "user": v1_user(author), "created_at": V1_TIME}
    return post | {"text": f"post {id}", "entities": {}} | more


def v2_user(id, **more):
    return {"id": str(id), "username": f"user_{id}", "name": "A name"} | more


def v2_post(id, author, **more):
    return {
        "id": str(id),
        "author_id": str(author),
        "text": f"post {id}",
        "created_at": TIME,
    } | more


def v2_ref(kind, id, **more):
    return {"referenced_tweets": [{"type": kind, "id": str(id), **more}]}


def event(did, collection, rkey, record=None, second=0, operation="create"):
    commit = {"operation": operation, "collection": f"app.bsky.{collection}", "rkey": rkey}
    return {
        "did": did,
        "time_us": (1539202764 + second) * 10**6,
        "kind": "commit",
        "commit": commit | ({"record": record} if record else {}),
    }


def contents(db):
    """The social graph, in a form that compares equal for equal graphs."""
    key = "coalesce({0}.id, {0}.tag, {0}.url, {0}.handle)"
    nodes = db.read(
        "MATCH (n:User|Tweet|Hashtag|Link) RETURN labels(n) AS labels, properties(n) AS properties"
    )
    edges = db.read(
        f"MATCH (a)-[r]->(b) RETURN {key.format('a')} AS a, type(r) AS type, "
        f"{key.format('b')} AS b, properties(r) AS properties"
    )
    return sorted(json.dumps(row, sort_keys=True, default=str) for row in nodes + edges)
