"""List the saved queries; or show, run, save or delete one."""

from typing import Any, TypedDict

from pydantic import Field

from graph.query import saved
from graph.query.guard import Limits, typed_parameters
from graph.query.saved import Definition, SavedQuery, SavedResult
from workers.operations.core import Context, Request, Role, operation
from workers.operations.core.roles import NotPermitted
from workers.operations.query import REST_ONLY, QueryOptions

BY_NAME = {"name": "NAME"}


class OneQuery(Request):
    name: str = Field(description="The query's name.", examples=["top-hashtags"])


class SavedRun(QueryOptions, OneQuery):
    pass


class DraftRun(QueryOptions):
    definition: Definition


class Saving(Definition, Request):
    name: str = Field(description="The query's name.", examples=["user-count"])
    replace: bool = Field(False, description="Replace the query of that name, for everyone.")


class SavedQueries(TypedDict):
    queries: list[SavedQuery]


@operation("GET /saved", Role.reader)
def list_saved(context: Context) -> SavedQueries:
    """List the library's queries, then users' own."""
    return {"queries": saved.listed(context.db)}


@operation("GET /saved/<name>", Role.reader, command="show", options=BY_NAME)
def get_saved(context: Context, request: OneQuery) -> SavedQuery:
    """Show a query's description, parameters and Cypher."""
    return saved.find(context.db, request.name)


@operation("POST /saved/<name>/run", Role.reader, command="run", options=BY_NAME | REST_ONLY)
def run_saved(context: Context, request: SavedRun, *, limits: Limits | None = None) -> SavedResult:
    """Run a saved query."""
    return _run(context, request, saved.find(context.db, request.name), limits)


@operation(None, Role.reader, command=None)
def run_draft(context: Context, request: DraftRun, *, limits: Limits | None = None) -> SavedResult:
    """Run a definition that is not saved, with its defaults as the values."""
    query = SavedQuery(name="query", **vars(request.definition))
    saved.require_values(query)
    return _run(context, request, query, limits)


@operation(
    "PUT /saved/<name>?<replace>",
    Role.writer,
    command="save",
    options=BY_NAME | {"parameters": None},
    example={"title": "Users", "cypher": "MATCH (u:User) RETURN count(u) AS users"},
)
def put_saved(context: Context, request: Saving) -> SavedQuery:
    """Save a query of your own. Only with `replace` may it take another's name."""
    definition = Definition(**request.model_dump(exclude={"name", "replace"}))
    if request.replace:
        _require_authorship(context, request.name)
    return saved.save(
        context.db, request.name, definition, replace=request.replace, author=context.caller
    )


@operation("DELETE /saved/<name>", Role.writer, command="delete", options=BY_NAME)
def delete_saved(context: Context, request: OneQuery) -> SavedQuery:
    """Delete a query of your own, and show what it was."""
    _require_authorship(context, request.name)
    return saved.delete(context.db, request.name)


def typed_values(query: SavedQuery, texts: dict[str, str]) -> dict[str, Any]:
    """Values from `--param`. Where the query declares no type, it is guessed from the text."""
    declared = {p.name for p in query.parameters if p.type != "any"} & texts.keys()
    guessed = typed_parameters(query.cypher, {k: v for k, v in texts.items() if k not in declared})
    return guessed | {name: texts[name] for name in declared}


def bound(context: Context, query: SavedQuery, given: dict[str, Any]) -> dict[str, Any]:
    """A value for every parameter. Notes which nodes stand in for those that were not `given`."""
    values = saved.bind(context.db, query, given)
    for parameter in query.parameters:
        if parameter.read(given.get(parameter.name)) is None and values[parameter.name]:
            context.note(
                f"Using the busiest {parameter.type}, {values[parameter.name]!r}; "
                f"--param {parameter.name}=… names another."
            )
    return values


def _require_authorship(context: Context, name: str) -> None:
    if context.role.covers(Role.admin):
        return
    if saved.is_saved_by_another(context.db, name, context.caller):
        raise NotPermitted(
            f"Someone else saved {name!r}, so only they or an admin may replace or delete it."
        )


def _run(
    context: Context, options: QueryOptions, query: SavedQuery, limits: Limits | None
) -> SavedResult:
    values = bound(context, query, options.parameters or {})
    return saved.run(context.db, query, values, limits, network=options.network)
