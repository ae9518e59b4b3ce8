"""Find a task's models by name.

A model is a file with a class `Model` in one of the catalogue's packages; its name is the file's,
with dashes.
"""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from graph.core.errors import Problem


@dataclass(frozen=True)
class Catalogue:
    """The models in `package`, and the order in which a selection tries them."""

    package: str
    # Tuned in every selection, and shown beside every result.
    baselines: tuple[str, ...]
    # The likeliest to win. They go next, so that a short time budget reaches them.
    favourites: tuple[str, ...]
    # A package of published models. A training tries them unasked only if it has all their inputs.
    papers: str | None = None

    @property
    def yardstick(self) -> str:
        """The model whose tuning time predicts that of the others. It is always tried."""
        return self.favourites[0]

    def names(self) -> list[str]:
        """Every model, in the order that a selection tries them. Imports none."""
        modules = [*_models_in(self.package), *self.paper_names()]
        return list(dict.fromkeys([*self.baselines, *self.favourites, *modules]))

    def paper_names(self) -> list[str]:
        return _models_in(self.papers) if self.papers else []

    def checked(self, name: str) -> str:
        if name not in self.names():
            raise Problem(
                f"There is no model kind {name!r}; choose from {', '.join(self.names())}."
            )
        return name

    def kind(self, name: str) -> Any:
        """The model's class. Only its own file is imported, since some bring torch with them."""
        package = self.papers if self.checked(name) in self.paper_names() else self.package
        return import_module(f"{package}.{name.replace('-', '_')}").Model

    def with_members(self, name: str) -> dict[str, Any]:
        """The classes of the models that `name` builds on, then its own, by name."""
        return {needed: self.kind(needed) for needed in (*self.kind(name).members, name)}

    def settings_for(self, name: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the `--set` options that this model has."""
        fields = self.kind(name).Settings.model_fields
        return {option: value for option, value in options.items() if option in fields}

    def setting_names(self, names: Sequence[str]) -> set[str]:
        """The `--set` options of these models and their members."""
        kinds = (kind for name in names for kind in self.with_members(name).values())
        return {option for kind in kinds for option in kind.Settings.model_fields}

    def check_settings(self, names: Sequence[str], options: Mapping[str, Any]) -> None:
        """Refuse an option that none of these models has, or a value that one cannot take."""
        known = sorted(self.setting_names(names))
        if unknown := options.keys() - known:
            offer = f"choose from {', '.join(known)}" if known else "this model has none"
            raise Problem(f"There is no model setting {min(unknown)!r}; {offer}.")
        try:
            for name in names:
                for needed, kind in self.with_members(name).items():
                    kind.Settings(**self.settings_for(needed, options))
        except ValidationError as error:
            first = error.errors()[0]
            raise Problem(f"The setting {first['loc'][0]} is not valid: {first['msg']}.") from error


def _models_in(package: str) -> list[str]:
    modules = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name.replace("_", "-") for module in modules)
