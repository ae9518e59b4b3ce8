from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.routing import route
from app.web.state import state
from ml.core.live import with_history
from ml.core.registry import Registry


class Model(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    task: str
    name: str = Field(description="The kind of model.")
    active: bool
    trained_at: str
    calibrated: bool = Field(description="Whether scores are probabilities, or only rank.")
    actions: list[str] | None = Field(None, description="Those that an engagement model scores.")
    data: dict[str, Any]
    metrics: dict[str, Any]
    notes: list[str]
    live: list[dict[str, Any]] = Field(
        [], description="Its quality on outcomes since its training."
    )
    challenge: dict[str, Any] | None = Field(
        None, description="A scheduled model against the active."
    )


class Models(BaseModel):
    models: list[Model]


@route("GET", "/models", Role.reader, replies={200: Models})
def list_models() -> dict[str, Any]:
    """List the trained models, newest first."""
    return {"models": Registry(state().store).cards()}


@route("GET", "/models/<id>", Role.reader, replies={200: Model})
def get_model(id: str) -> dict[str, Any]:
    """Show a model by its id, or the newest of a kind."""
    store = state().store
    return with_history(store, Registry(store).find(id))


@route("POST", "/models/<id>/activate", Role.admin, replies={200: Model})
def activate_model(id: str) -> dict[str, Any]:
    """Make this the model that predictions use by default."""
    store = state().store
    return Registry(store).activate(Registry(store).find(id))
