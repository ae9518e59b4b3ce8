"""List the trained models, newest first; or show, activate, remove, export or import one."""

from pathlib import Path
from typing import TypedDict

from pydantic import Field

from graph.core.errors import Problem
from ml.core.results import Card
from workers.operations.core import Context, Request, Role, operation
lazy from graph.results.written_back import write_model
lazy from ml import exchange
lazy from ml.core.live import with_history
lazy from workers.export.files import draft_of
lazy from workers.runtime import pruning


class OneModel(Request):
    id: str = Field(description="A model's id, or a kind for its newest.")


class ModelId(Request):
    id: str = Field(description="A model's id.")


class Models(TypedDict):
    models: list[Card]


@operation("GET /models", Role.reader)
def list_models(context: Context) -> Models:
    """List the trained models, newest first."""
    return {"models": context.registry.cards()}


@operation(None, Role.reader, command=None)
def active_models(context: Context) -> dict[str, str]:
    """The id of each task's active model."""
    return context.registry.active_models()


@operation(None, Role.reader, command=None)
def previous_models(context: Context) -> dict[str, str | None]:
    """For each task, the id of the model that was active before the present one."""
    return {task: context.registry.previous(task) for task in context.registry.active_models()}


@operation("GET /models/<id>", Role.reader, command="show", options={"id": "NAME"})
def get_model(context: Context, request: OneModel) -> Card:
    """Show what a model was trained on and how it did."""
    return with_history(context.store, context.registry.find(request.id))


@operation("POST /models/<id>/activate", Role.admin, command="activate", options={"id": "NAME"})
def activate_model(context: Context, request: OneModel) -> Card:
    """Make this the model that is used by default."""
    return context.registry.activate(context.registry.find(request.id))


@operation("DELETE /models/<id>", Role.admin, command="remove", options={"id": "ID"})
def remove_model(context: Context, request: ModelId) -> Card:
    """Delete a stored model that is not in use."""
    if (card := context.registry.find(request.id))["id"] != request.id:
        raise Problem(f"Name the model to remove by its id, such as {card['id']}.")
    pruning.remove_model(context.db, context.store, card)
    return card


@operation(None, Role.admin, command="export", options={"id": "NAME"})
def export_model(context: Context, request: OneModel, *, file: Path) -> Card:
    """Write a model to a file for another study. The file holds no account's id."""
    card = context.registry.find(request.id)
    with draft_of(file) as draft:
        exchange.export_model(context.store, context.snapshot(), card, draft)
    return card


@operation(None, Role.admin, command="import")
def import_model(context: Context, *, file: Path) -> Card:
    """Store another study's model, and say how well this graph suits it.

    It becomes the active one if its task has none.
    """
    card, files = exchange.import_model(context.snapshot(), file)
    write_model(context.db, card)
    card = context.registry.save(card, files)
    is_first = card["task"] not in context.registry.active_models()
    return context.registry.activate(card) if is_first else card
