"""List the saved slices; or save or delete one."""

from typing import TypedDict

from pydantic import Field

from graph.core.errors import Problem
from graph.snapshot.slice import Filters, Slice, described
from workers.operations.core import Context, Request, Role, operation
lazy from graph.state import saved_slices

BY_NAME = {"name": "NAME"}


class OneSlice(Request):
    name: str = Field(description="The slice's name.", examples=["spring"])


class NamedSlice(Slice):
    name: str = Field(description="What `--slice` will call it.", examples=["spring"])
    replace: bool = Field(False, description="Replace the slice of that name, for everyone.")


class SavedSlice(TypedDict):
    name: str
    description: str
    filters: Filters


class SavedSlices(TypedDict):
    slices: list[SavedSlice]


@operation("GET /slices", Role.reader)
def list_slices(context: Context) -> SavedSlices:
    """List the saved slices."""
    return {"slices": [_shown(*saved) for saved in saved_slices.listed(context.db).items()]}


@operation(
    "POST /slices",
    Role.writer,
    command="save",
    options=BY_NAME,
    example={"name": "spring", "since": "2024-03-01", "until": "2024-06-01"},
)
def save_slice(context: Context, request: NamedSlice) -> SavedSlice:
    """Save a slice under a name, which `--slice` then takes."""
    name, filters = request.name.strip(), request.filters()
    if not (name[:1].isalnum() and name.isprintable() and len(name) <= 64) or "/" in name:
        raise Problem("A slice's name has up to 64 characters, a letter or digit first, and no /.")
    if not filters:
        raise Problem("That is the whole graph; give a filter, such as --since or --hashtag.")
    request.resolve(context.snapshot(latest=True), context.db)  # A misspelt filter shows now.
    saved_slices.save(context.db, name, filters, replace=request.replace)
    return _shown(name, filters)


@operation("DELETE /slices/<name>", Role.writer, command="delete", options=BY_NAME)
def delete_slice(context: Context, request: OneSlice) -> SavedSlice:
    """Delete a saved slice, and show what it was. Results that were made with it stay."""
    return _shown(request.name, saved_slices.delete(context.db, request.name))


def _shown(name: str, filters: Filters) -> SavedSlice:
    return {"name": name, "description": described(filters), "filters": filters}
