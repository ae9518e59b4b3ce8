"""List the models and formats of your own that this host has, and any fault in them."""

from typing import TypedDict

from graph.core import plugins
from graph.core.plugins import Plugin, PluginFailed
from ml import tasks
from workers.operations.core import Context, Role, operation
lazy from ml.plugins import tasks_of


class PluginState(TypedDict):
    name: str
    origin: str
    # "loading" for a format, and a model's tasks.
    used_for: str
    fault: str


class Plugins(TypedDict):
    plugins: list[PluginState]


@operation("GET /plugins", Role.admin)
def list_plugins(context: Context) -> Plugins:
    return {
        "plugins": [_state(p) for group in plugins.DEFINES for p in plugins.find(group).values()]
    }


def _state(plugin: Plugin) -> PluginState:
    state = PluginState(name=plugin.name, origin=plugin.origin, used_for="", fault="")
    try:
        offered = plugin.load()
        if plugin.group == "formats":
            with plugin.blamed("to be a reader"):
                offered().matches("", b"")
            return state | {"used_for": "loading"}
        with plugin.blamed("to be a model"):
            state["used_for"] = ", ".join(tasks_of(offered))
    except PluginFailed as failure:
        return state | {"fault": str(failure)}
    if any(task.models.is_taken(plugin.name) for task in tasks.every()):
        state["fault"] = "One of flockgraph's models has this name, and goes first; rename it."
    return state
