"""Find the tweets that only repeat another's words, where a source gave a retweet as plain text."""

import re
from collections import defaultdict
from typing import Any

from graph.core.db import Database
from graph.core.schema import STAND_IN
from graph.forgetting.handles import OF_USER, holders
from graph.ingest.formats.entities import digest
from graph.ingest.formats.x import RETWEET

# Texts that share this many characters are taken to be one, whatever handle a copy names.
DISTINCTIVE_CHARS = 20
_ELLIPSIS = re.compile(r"\s*(…|\.\.\.)(\s*https?://\S*)?$")
_ORIGINALS = f"""
    UNWIND $keys AS id MATCH (t:Tweet {{id: id}}) WHERE t.text IS :: STRING NOT NULL
    OPTIONAL MATCH (u)-[:POSTED]->(t)
    RETURN t.text AS text, u.id AS author,
        CASE WHEN u IS NULL THEN [] ELSE {OF_USER} END AS handles
"""
# A stand-in or a `text:` id is a post known only from a retweet, without its `RT @handle:`.
_CANDIDATES = f"""
    MATCH (t:Tweet) WHERE t.text CONTAINS 'RT @'
        OR (t.id STARTS WITH 'text:' OR t.id STARTS WITH '{STAND_IN}') AND t.text IS NOT NULL
    RETURN t.id, t.text, head([(u)-[:POSTED]->(t) | u.id])
"""


def copies_of(db: Database, tweets: list[str], handles: set[str]) -> list[str]:
    """The ids of other tweets that repeat one of `tweets`, or anything by one of `handles`.

    A copy holds `RT @handle:` and then the text, which may be cut short.
    """
    originals: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in db.read(_ORIGINALS, keys=tweets):
        originals[row["text"][:DISTINCTIVE_CHARS]].append(row)
    if not (originals or handles):
        return []

    def originals_of(text: str, *, may_continue: bool) -> list[dict[str, Any]]:
        stem = _ELLIPSIS.sub("", text)
        return [
            original
            for original in originals.get(text[:DISTINCTIVE_CHARS], ())
            if text == original["text"]
            or (stem != text and original["text"].startswith(stem))
            or (may_continue and text.startswith(original["text"]))
        ]

    copies: set[str] = set()
    # Copies under a handle that the author is not known by, which may be an earlier one.
    doubtful: dict[str, set[str]] = defaultdict(set)
    with db.session() as session:
        for id, text, author in session.run(_CANDIDATES):
            for prefix in RETWEET.finditer(text):
                handle, rest = prefix[1].casefold(), text[prefix.end() :]
                sources = originals_of(rest, may_continue=True)
                if handle in handles or any(handle in source["handles"] for source in sources):
                    copies.add(id)
                elif sources and len(rest) >= DISTINCTIVE_CHARS:
                    doubtful[handle].add(id)
            if id.startswith(STAND_IN):
                # It may name the author by a handle that the graph does not know to be theirs.
                is_unknown = author is None or author.startswith("@")
                if (
                    is_unknown
                    and len(text) >= DISTINCTIVE_CHARS
                    and originals_of(text, may_continue=False)
                ):
                    copies.add(id)
            elif id.startswith("text:"):
                authors = {source["author"] for source in originals_of(text, may_continue=False)}
                if author is None:
                    is_copy = bool(authors and len(text) >= DISTINCTIVE_CHARS) or any(
                        id == digest(f"@{handle}", text) for handle in handles
                    )
                else:
                    is_copy = author in authors
                if is_copy:
                    copies.add(id)
    known_handles = holders(db, doubtful)
    copies.update(*(doubtful[handle] for handle in doubtful.keys() - known_handles))
    return sorted(copies - set(tweets))
