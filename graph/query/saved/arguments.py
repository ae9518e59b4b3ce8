"""From what a person gave to the values that a saved query runs with."""

from collections.abc import Mapping
from typing import Any

from graph.core.db import Database
from graph.core.errors import NotFound, NotReady, Problem
from graph.core.schema import KEYS
from graph.query.guard.parameters import check_text
from graph.query.saved.query import SavedQuery

# The types that name a node: its label, and the edges that make one the busiest.
_SUBJECTS = {
    "user": ("User", "(n)-[:POSTED|FOLLOWS]-()"),
    "tweet": ("Tweet", "(n)<-[:LIKED|RETWEETED|REPLIED|QUOTED]-()"),
    "hashtag": ("Hashtag", "(n)<-[:TAGGED]-()"),
    "link": ("Link", "(n)<-[:LINKS_TO]-()"),
}


def bind(db: Database, query: SavedQuery, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every parameter. A node that is left out is the busiest not yet taken."""
    names = [parameter.name for parameter in query.parameters]
    if unknown := [name for name in given if name not in names]:
        cure = f"it has {', '.join(names)}" if names else "it has none"
        raise Problem(f"The query {query.name} has no parameter {unknown[0][:40]!r}; {cure}.")
    values = {p.name: p.read(given.get(p.name)) for p in query.parameters}
    subjects = [p for p in query.parameters if p.type in _SUBJECTS]
    for parameter in sorted(subjects, key=lambda p: values[p.name] is None):
        if (named := values[parameter.name]) is not None:
            values[parameter.name] = _key_of(db, parameter.type, named)
        else:
            taken = [values[p.name] for p in subjects if values[p.name] is not None]
            values[parameter.name] = _busiest(db, parameter.type, taken)
    return values


def _key_of(db: Database, kind: str, named: str) -> str:
    """A user goes by their id or else their handle, and by the handle alone after an @."""
    check_text(named, f"The {kind}")
    label, text = _SUBJECTS[kind][0], named.strip()
    ways = [(KEYS[label], text.lstrip("#＃").casefold() if kind == "hashtag" else text)]
    if kind == "user":
        ways.append(("handle", text.removeprefix("@").casefold()))
    for name, value in ways:
        # Of those who have held a handle, the one seen with it last.
        query = f"""
            MATCH (n:{label} {{{name}: $value}}) RETURN n.{KEYS[label]} AS key
            ORDER BY n.observed_at IS NULL, n.observed_at DESC, key LIMIT 1
        """
        if rows := db.read(query, value=value):
            return str(rows[0]["key"])
    raise NotFound(f"The graph has no {kind} {text[:80]!r}; check the spelling, or load it first.")


def _busiest(db: Database, kind: str, taken: list[str]) -> str:
    label, edges = _SUBJECTS[kind]
    query = f"""
        MATCH (n:{label}) WITH n.{KEYS[label]} AS key, COUNT {{ {edges} }} AS edges
        WHERE NOT key IN $taken RETURN key ORDER BY edges DESC, key LIMIT 1
    """
    if rows := db.read(query, taken=taken):
        return str(rows[0]["key"])
    raise NotReady(f"The graph has no {kind} to ask about yet; load some data first.")
