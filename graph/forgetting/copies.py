"""Find the tweets that only repeat another's words, where a source gave a retweet as plain text."""

import re
from collections import defaultdict
from typing import Any

from graph.core.db import Database
from graph.forgetting.handles import OF_USER, holders
from graph.ingest.formats.entities import digest
from graph.ingest.formats.x import RETWEET

# Texts that share this many characters are taken to be one, whatever handle a copy names.
DISTINCTIVE = 20
_CUT = re.compile(r"\s*(…|\.\.\.)(\s*https?://\S*)?$")
_ORIGINALS = f"""
    UNWIND $keys AS id MATCH (t:Tweet {{id: id}}) WHERE t.text IS :: STRING NOT NULL
    OPTIONAL MATCH (u)-[:POSTED]->(t)
    RETURN t.text AS text, u.id AS author,
        CASE WHEN u IS NULL THEN [] ELSE {OF_USER} END AS handles
"""
# A `text:` id is a post known only from a retweet, whose `RT @handle:` the reader took off.
_CANDIDATES = """
    MATCH (t:Tweet) WHERE t.text CONTAINS 'RT @' OR t.id STARTS WITH 'text:' AND t.text IS NOT NULL
    RETURN t.id, t.text, head([(u)-[:POSTED]->(t) | u.id])
"""


def copies_of(db: Database, tweets: list[str], handles: set[str]) -> list[str]:
    """The ids of other tweets that repeat one of `tweets`, or anything by one of `handles`.

    A copy holds `RT @handle:` and then the text, which may be cut short.
    """
    originals: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in db.read(_ORIGINALS, keys=tweets):
        originals[row["text"][:DISTINCTIVE]].append(row)
    if not (originals or handles):
        return []

    def repeated(text: str, *, may_go_on: bool) -> list[dict[str, Any]]:
        stem = _CUT.sub("", text)
        return [
            original
            for original in originals.get(text[:DISTINCTIVE], ())
            if text == original["text"]
            or (stem != text and original["text"].startswith(stem))
            or (may_go_on and text.startswith(original["text"]))
        ]

    copies: set[str] = set()
    # Copies under a handle that the author is not known by, which may be an earlier one.
    doubtful: dict[str, set[str]] = defaultdict(set)
    with db.session() as session:
        for id, text, author in session.run(_CANDIDATES):
            for lead in RETWEET.finditer(text):
                handle, rest = lead[1].casefold(), text[lead.end() :]
                sources = repeated(rest, may_go_on=True)
                if handle in handles or any(handle in source["handles"] for source in sources):
                    copies.add(id)
                elif sources and len(rest) >= DISTINCTIVE:
                    doubtful[handle].add(id)
            if id.startswith("text:"):
                authors = {source["author"] for source in repeated(text, may_go_on=False)}
                if author is None:
                    is_copy = bool(authors and len(text) >= DISTINCTIVE) or any(
                        id == digest(f"@{handle}", text) for handle in handles
                    )
                else:
                    is_copy = author in authors
                if is_copy:
                    copies.add(id)
    of_others = holders(db, doubtful)
    copies.update(*(doubtful[handle] for handle in doubtful.keys() - of_others))
    return sorted(copies - set(tweets))
