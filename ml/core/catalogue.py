"""What the models of every task share, and how one is found by name.

A model is a file with a class `Model` in its task's package; its name is the file's, with dashes.
"""

import json
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from graph.core.errors import Problem

Report = Callable[[str], None]
Files = dict[str, bytes]


class Settings(BaseModel):
    """A model's own `--set` options."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Candidate(ABC):
    """A model that a selection can try. What `tuning` holds is up to the task."""

    Settings: ClassVar[type[Settings]] = Settings
    # Rough times beside `graph-gbt`'s: to tune, for the budget, and to score, for ties.
    tuning_cost: ClassVar[float]
    scoring_cost: ClassVar[float]
    # The models that must be tuned before it.
    members: ClassVar[tuple[str, ...]] = ()
    # The kinds of data that it is built around, for the report on those absent.
    wants: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Mapping[str, Any]) -> None:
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
    def tune(self, tuning: Any) -> None: ...

    @abstractmethod
    def dump(self) -> Files:
        """The fitted state as text, JSON or safetensors, never pickle."""

    @abstractmethod
    def restore(self, files: Files) -> None: ...

    def handed_over(self) -> Files:
        """A tuned model, for another worker to go on with."""
        return {"curves.json": json.dumps(self.curves).encode()} | nested("model", self.dump())

    def take_over(self, files: Files) -> None:
        self.restore(within(files, "model"))
        self.curves = json.loads(files["curves.json"])

    def importance(self) -> dict[str, dict[str, tuple[int, float]]]:
        """For trees: by target and input, how often it splits and the loss that this saves."""
        return {}


@dataclass(frozen=True)
class Catalogue:
    """A task's models. `likeliest` to win go early, so that a short time budget reaches them."""

    package: str
    baselines: tuple[str, ...]
    likeliest: tuple[str, ...]

    def names(self) -> list[str]:
        """Every model, in the order that a selection tries them. Imports none."""
        modules = pkgutil.iter_modules(import_module(self.package).__path__)
        found = sorted(module.name.replace("_", "-") for module in modules)
        return list(dict.fromkeys([*self.baselines, *self.likeliest, *found]))

    def checked(self, name: str) -> str:
        if name not in self.names():
            raise Problem(
                f"There is no model kind {name!r}; choose from {', '.join(self.names())}."
            )
        return name

    def kind(self, name: str) -> Any:
        """Import only the model asked for, since some bring torch with them."""
        return import_module(f"{self.package}.{self.checked(name).replace('-', '_')}").Model

    def with_members(self, name: str) -> dict[str, Any]:
        """The classes of the models that `name` builds on, then its own, by name."""
        return {needed: self.kind(needed) for needed in (*self.kind(name).members, name)}

    def settings(self, names: Sequence[str], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Share `--set` options out to the named models and their members, members first."""
        known = {n: kind.Settings for name in names for n, kind in self.with_members(name).items()}
        options = sorted({option for kind in known.values() for option in kind.model_fields})
        if unknown := sorted(given.keys() - options):
            offer = f"choose from {', '.join(options)}" if options else "this model has none"
            raise Problem(f"There is no model setting {unknown[0]!r}; {offer}.")
        try:
            return {
                name: kind(
                    **{k: v for k, v in given.items() if k in kind.model_fields}
                ).model_dump()
                for name, kind in known.items()
            }
        except ValidationError as error:
            first = error.errors()[0]
            raise Problem(f"The setting {first['loc'][0]} is not valid: {first['msg']}.") from error


def within(files: Files, part: str) -> Files:
    """The files that `nested` put under `part`."""
    return {
        n.removeprefix(f"{part}/"): data for n, data in files.items() if n.startswith(f"{part}/")
    }


def nested(part: str, files: Files) -> Files:
    return {f"{part}/{name}": data for name, data in files.items()}
