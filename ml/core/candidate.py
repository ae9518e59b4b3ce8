"""What the models of every task have in common: settings, tuning, and files to be stored as."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict

# Takes a line of progress.
Report = Callable[[str], None]
# File contents by name.
Files = dict[str, bytes]
# For each input of some trees: how often it splits, and the loss that this saves.
Importance = dict[str, tuple[int, float]]


class Stored(Protocol):
    def dump(self) -> Files: ...


class ModelSettings(BaseModel):
    """A model's `--set` options."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Candidate(ABC):
    """A model that a selection can try. Its engine defines `setup` and `tuning`."""

    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    # Rough times, as multiples of the yardstick's: to tune, for the budget, and to score, for ties.
    tuning_cost: ClassVar[float]
    scoring_cost: ClassVar[float]
    # The models that must be tuned before it.
    members: ClassVar[tuple[str, ...]] = ()
    # The kinds of data that it is built around, such as "text". A report names those absent.
    expected_inputs: ClassVar[tuple[str, ...]] = ()
    # What ties it to the graph that it learned from, if anything does. It cannot then be exported.
    tie: ClassVar[str | None] = None

    def __init__(self, setup: Any, settings: Mapping[str, Any]) -> None:
        self.setup = setup
        self.settings: Any = self.Settings(**settings)
        # Validation loss at each step of tuning, by what was being fitted.
        self.curves: dict[str, list[float]] = {}

    def obstacle(self, tuning: Any) -> str | None:
        """Why this model cannot apply to the data, if it cannot."""
        return None

    def extra_seconds(self, tuning: Any) -> float:
        """The time that tuning takes on top of `tuning_cost`, such as for encoding text."""
        return 0

    @abstractmethod
    def tune(self, tuning: Any) -> None:
        """Fit on the training rows, and choose hyperparameters on the validation rows."""

    @abstractmethod
    def dump(self) -> Files:
        """The fitted state as text, JSON or safetensors, never pickle."""

    @abstractmethod
    def restore(self, files: Files) -> None: ...

    def dump_tuned(self) -> Files:
        """`dump`, with what a selection on another worker needs to go on with the model."""
        return {"curves.json": json.dumps(self.curves).encode()} | nested("model", self.dump())

    def restore_tuned(self, files: Files) -> None:
        self.restore(within(files, "model"))
        self.curves = json.loads(files["curves.json"])

    def importance(self) -> dict[str, Importance]:
        """By target, for a model with trees."""
        return {}


def nested(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


def within(files: Files, folder: str) -> Files:
    """The files that `nested` put in `folder`, under their former names."""
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): files[name] for name in files if name.startswith(prefix)}


def dump_stack(state: dict[str, Any], members: Mapping[str, Candidate]) -> Files:
    """A stack's JSON `state` with its members' settings, and a folder for each member."""
    settings = {name: member.settings.model_dump() for name, member in members.items()}
    files = {"stack.json": json.dumps(state | {"members": settings}).encode()}
    for name, member in members.items():
        files |= nested(name, member.dump())
    return files


def restore_stack[Model: Candidate](
    files: Files, setup: Any, class_of: Callable[[str], type[Model]]
) -> tuple[dict[str, Any], dict[str, Model]]:
    """The state and the members that `dump_stack` took."""
    state = json.loads(files["stack.json"])
    members = {name: class_of(name)(setup, settings) for name, settings in state["members"].items()}
    for name, member in members.items():
        member.restore(within(files, name))
    return state, members
