"""Run a saved query: give each parameter a value, and tell when a default limit cut the rows."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import Field

from graph.core.db import Database
from graph.core.errors import NotFound, NotReady, Problem
from graph.core.schema import KEYS
from graph.query.guard import Limits, QueryResult, query_result, run_query
from graph.query.guard.parameters import check_text, may_be_null, typed_parameters
from graph.query.handles import stored_ids_of_handles
from graph.query.saved.definition import SavedQuery

# The types that name a node: its label, and the edges that make one the busiest.
_NODE_TYPES = {
    "user": ("User", "(n)-[:POSTED|FOLLOWS]-()"),
    "tweet": ("Tweet", "(n)<-[:LIKED|RETWEETED|REPLIED|QUOTED]-()"),
    "hashtag": ("Hashtag", "(n)<-[:TAGGED]-()"),
    "link": ("Link", "(n)<-[:LINKS_TO]-()"),
}


class SavedResult(QueryResult):
    """A saved query's rows, with the `parameters` that it ran with."""

    parameters: dict[str, Any]
    cut_by: NotRequired[
        Annotated[str, Field(description="The parameter whose default ended the rows.")]
    ]


def bind(db: Database, query: SavedQuery, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every parameter. A node that is left out is the busiest not yet taken."""
    names = [parameter.name for parameter in query.parameters]
    if unknown := [name for name in arguments if name not in names]:
        cure = f"it has {', '.join(names)}" if names else "it has none"
        raise Problem(f"The query {query.name} has no parameter {unknown[0][:40]!r}; {cure}.")
    values = {p.name: p.read(arguments.get(p.name)) for p in query.parameters}
    texts = {p.name: values[p.name] for p in query.parameters if p.type == "auto"}
    values |= typed_parameters(query.cypher, {k: v for k, v in texts.items() if type(v) is str})
    node_parameters = [p for p in query.parameters if p.type in _NODE_TYPES]
    for parameter in sorted(node_parameters, key=lambda p: values[p.name] is None):
        if (named := values[parameter.name]) is not None:
            values[parameter.name] = _key_of(db, parameter.type, named)
        else:
            taken = [values[p.name] for p in node_parameters if values[p.name] is not None]
            values[parameter.name] = _busiest(db, parameter.type, taken)
    return values


def require_values(query: SavedQuery) -> None:
    """Refuse a parameter without a default, where null would fail or silently match nothing."""
    for parameter in query.parameters:
        is_optional = parameter.type in _NODE_TYPES or may_be_null(query.cypher, parameter.name)
        if parameter.default in (None, "") and not is_optional:
            raise Problem(f"${parameter.name} is empty; give it a value.")


def run(
    db: Database,
    query: SavedQuery,
    values: dict[str, Any],
    limits: Limits | None = None,
    *,
    network: bool = False,
) -> SavedResult:
    """Run the query with the `values` that `bind` gave for it."""
    rows = query_result(db, run_query(db, query.cypher, values, limits), network=network)
    result: SavedResult = {**rows, "parameters": values}
    if reached := [n for n in default_limits(query, values) if values[n] == len(result["rows"])]:
        result["cut_by"] = reached[0]
    return result


def default_limits(query: SavedQuery, values: Mapping[str, Any]) -> list[str]:
    """The parameters that follow a LIMIT and have their default in `values`."""
    limiting = re.findall(r"\bLIMIT\s+\$(\w+)", query.cypher, re.IGNORECASE)
    # The default of an `auto` parameter is text.
    defaulted = (
        p for p in query.parameters if p.default and f"{values[p.name]}" == f"{p.read(None)}"
    )
    return [parameter.name for parameter in defaulted if parameter.name in limiting]


def _key_of(db: Database, kind: str, named: str) -> str:
    """The key of the node that was named. A user is looked for by id first, then by handle."""
    check_text(named, f"The {kind}")
    label, text = _NODE_TYPES[kind][0], named.strip()
    keys = [text.lstrip("#＃").casefold() if kind == "hashtag" else text]
    if kind == "user":
        keys += stored_ids_of_handles(db, [f"@{text.removeprefix('@')}"], missing_ok=True).values()
    for key in keys:
        if db.read(f"MATCH (:{label} {{{KEYS[label]}: $key}}) RETURN 1 LIMIT 1", key=key):
            return key
    raise NotFound(f"The graph has no {kind} {text[:80]!r}; check the spelling, or load it first.")


def _busiest(db: Database, kind: str, taken: list[str]) -> str:
    """The key of the node of this kind with the most edges, other than those `taken`."""
    label, edges = _NODE_TYPES[kind]
    query = f"""
        MATCH (n:{label}) WITH n.{KEYS[label]} AS key, COUNT {{ {edges} }} AS edges
        WHERE NOT key IN $taken RETURN key ORDER BY edges DESC, key LIMIT 1
    """
    if rows := db.read(query, taken=taken):
        return str(rows[0]["key"])
    raise NotReady(f"The graph has no {kind} to ask about yet; load some data first.")
