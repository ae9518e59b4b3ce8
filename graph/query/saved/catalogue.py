"""The library that ships with flockgraph, and users' own queries as `SavedQuery` nodes."""

import re
import tomllib
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from graph.core.db import Database
from graph.core.errors import NotFound, NotReady, Problem
from graph.query.guard import Limits
from graph.query.guard.parameters import check_parameters, parameter_names
from graph.query.guard.run import check_query
from graph.query.guard.suspects import OWNER
from graph.query.saved.definition import Definition, SavedQuery

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@cache
def library() -> dict[str, SavedQuery]:
    """Each file's queries in its order, with the parameters that `parameters.toml` declares."""
    folder = files("graph.query.saved") / "library"
    contents = {file.name: tomllib.loads(file.read_text("utf-8")) for file in folder.iterdir()}
    declared = contents.pop("parameters.toml")
    queries = {}
    for file in sorted(contents):
        for name, fields in contents[file].items():
            used = parameter_names(fields["cypher"])
            parameters = [
                {"name": key, **declaration} for key, declaration in declared.items() if key in used
            ]
            queries[name] = SavedQuery(name=name, library=True, parameters=parameters, **fields)
    return queries


def is_name(text: str) -> bool:
    """Whether the text can name a saved query. No Cypher statement can, as none is one word."""
    return bool(_NAME.fullmatch(text))


def listed(db: Database) -> list[SavedQuery]:
    rows = db.read("MATCH (q:SavedQuery) RETURN q.definition AS json ORDER BY q.name")
    return [*library().values(), *(SavedQuery.model_validate_json(row["json"]) for row in rows)]


def find(db: Database, name: str) -> SavedQuery:
    if name in library():
        return library()[name]
    queries = {query.name: query for query in listed(db)}
    if name in queries:
        return queries[name]
    alike = get_close_matches(name[:64].lower(), queries, n=1)
    cure = f"did you mean {alike[0]}?" if alike else "`flockgraph saved` lists them."
    raise NotFound(f"There is no saved query {name[:64]!r}; {cure}")


def save(
    db: Database, name: str, definition: Definition, *, replace: bool = False, author: str = OWNER
) -> SavedQuery:
    """Store a query that the guard and Neo4j's planner accept.

    Another query of that name is kept, and an error raised, unless `replace` is true. `author` is
    the id of the token that saves it.
    """
    if not is_name(name):
        raise Problem(
            f"{name[:70]!r} is no name for a query; use up to 64 lower-case letters, digits, "
            "- and _, such as my-query."
        )
    _refuse_library_name(name)
    check_query(db, definition.cypher)
    fields = definition.model_dump()
    check_parameters(fields, Limits().nesting)
    query = SavedQuery(name=name, **fields)
    for parameter in query.parameters:
        parameter.read(parameter.default)
    statement = """
        MERGE (q:SavedQuery {name: $name}) ON CREATE SET q += $values
        FOREACH (_ IN CASE WHEN $replace THEN [1] ELSE [] END | SET q += $values)
        RETURN q.definition AS json
    """
    values = {"definition": query.model_dump_json(), "saved_by": author}
    [stored] = db.write(statement, name=name, values=values, replace=replace)
    if stored["json"] != values["definition"]:
        raise NotReady(
            f"Another query is saved as {name}; choose a different name, or replace it for "
            "everyone with --replace or ?replace=true."
        )
    return query


def is_saved_by_another(db: Database, name: str, author: str) -> bool:
    """Whether a query has this name and a recorded author other than the token `author`."""
    query = "RETURN EXISTS { (q:SavedQuery {name: $name}) WHERE q.saved_by <> $author }"
    return db.value(query, name=name, author=author)


def delete(db: Database, name: str) -> SavedQuery:
    _refuse_library_name(name)
    query = find(db, name)
    db.write("MATCH (q:SavedQuery {name: $name}) DELETE q", name=name)
    return query


def _refuse_library_name(name: str) -> None:
    if name in library():
        raise NotReady(
            f"{name} is in the library, which stays as it is; save yours as another name."
        )
