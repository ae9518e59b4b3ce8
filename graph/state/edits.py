"""Notice commits that flockgraph did not make, such as edits over Bolt, which no log records.

Neo4j numbers its commits, and `Database.transact` counts ours on a `Counter` node. The difference
stands still however much we write, and grows with every commit of anyone else.
"""

import base64
import zlib
from contextlib import suppress

from neo4j import Session
from neo4j.exceptions import ClientError

from graph.core.db import OWN_COMMITS, Database
from graph.core.errors import Unavailable

# Milliseconds. Each notice costs every host a full pull, so the next waits longer on a large graph.
PAUSE_PER_EDGE, LONGEST_PAUSE = 0.03, 20_000
LOCK_WAIT_SECONDS = 2
# A bookmark is a PackStream list of one database's 16-byte id and its last commit, then another.
_BOOKMARK_HEAD, _DATABASE_ID_BYTES = b"\x91\xcc\x10", 16


def notice_edits(db: Database) -> None:
    """Advance `changelog.Position.edits` if someone else has committed since the last notice."""
    query = f"MATCH {OWN_COMMITS} RETURN c.own + c.foreign, c.due > timestamp()"
    with db.session() as session:
        counter = session.execute_read(lambda tx: tx.run(query).single())
        if counter and (counter[1] or counter[0] == _last_commit(session)):
            return
    # A Neo4j that cannot write just now still serves reads, and the next call looks again.
    with suppress(Unavailable, ClientError):
        _recount(db)


def _recount(db: Database) -> None:
    """Under the counter's lock, no commit of ours is half done, so the difference is exact."""
    lock = f"""
        MERGE {OWN_COMMITS} ON CREATE SET c += {{own: 0, foreign: -1, edits: 0, due: 0}}
        SET c.own = c.own + 1 RETURN c.own - 1
    """
    settle = f"""
        MATCH {OWN_COMMITS} WHERE c.foreign <> $foreign
        WITH c, toInteger(c.foreign <> -1) AS edited, COUNT {{ ()-->() }} * $per_edge AS pause
        SET c.foreign = $foreign, c.edits = c.edits + edited,
            c.due = timestamp() + edited * CASE WHEN pause < $longest THEN pause ELSE $longest END
    """
    with (
        db.session(write=True) as session,
        session.begin_transaction(timeout=LOCK_WAIT_SECONDS) as tx,
        db.session(write=True) as other,
    ):
        own = tx.run(lock).value()[0]
        other.run("RETURN 1").consume()
        foreign = _last_commit(other) - own
        # A session's next query waits until the commit in its bookmark can be read.
        other.run("RETURN 1").consume()
        tx.run(settle, foreign=foreign, per_edge=PAUSE_PER_EDGE, longest=LONGEST_PAUSE).consume()


def _last_commit(session: Session) -> int:
    """The number of the database's newest commit when the session's last transaction ended.

    Only bookmarks have it: `SHOW DATABASES` gives null outside a cluster.
    """
    bookmark = "".join(sorted(session.last_bookmarks().raw_values))
    packed = base64.b64decode(bookmark[3:]) if bookmark.startswith("FB:") else b""
    if not packed.startswith(_BOOKMARK_HEAD):
        return zlib.crc32(bookmark.encode())  # Then any commit counts as an edit; none is missed.
    number = packed[len(_BOOKMARK_HEAD) + _DATABASE_ID_BYTES : -1]
    return int.from_bytes(number[1:] or number)  # Above 127, a byte for its width comes first.
