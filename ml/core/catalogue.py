"""Find a task's models by name.

A model is a file with a class `Model` in one of the catalogue's packages; its name is the file's,
with dashes. The user's own models join them through `ml.plugins`.
"""

import pkgutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from graph.core import plugins
from graph.core.errors import Problem
from graph.core.plugins import PluginFailed
lazy from ml.plugins import adapted

# An evaluation has rows of these names.
_RESERVED = ("default", "outside")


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
    # What plug-ins call the tasks of these models: engagement, labels or popularity.
    plugin_task: str = "labels"

    @property
    def yardstick(self) -> str:
        """The model whose tuning time predicts that of the others. It is always tried."""
        return self.favourites[0]

    def names(self) -> list[str]:
        """Every model and plug-in, in the order that a selection tries them. Imports none."""
        own = (name for name in plugins.find("models") if name not in _RESERVED)
        return list(dict.fromkeys([*self.baselines, *self.favourites, *own, *self._built_in()]))

    def applicable(self) -> list[str]:
        """`names` without the plug-ins for other tasks. A broken one stays, to be reported."""
        names = self.names()
        for name, plugin in plugins.find("models").items():
            with suppress(PluginFailed):
                if not (self.is_taken(name) or adapted(plugin, self.plugin_task)):
                    names.remove(name)
        return names

    def shadowed(self) -> dict[str, str]:
        """The plug-ins that cannot be used under their names, each with the reason."""
        return {
            f"The plug-in {plugin.origin}": f"the name {name} is taken, so rename it"
            for name, plugin in plugins.find("models").items()
            if self.is_taken(name)
        }

    def is_taken(self, name: str) -> bool:
        return name in (*self._built_in(), *_RESERVED)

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
        if name in self._built_in():
            package = self.papers if name in self.paper_names() else self.package
            return import_module(f"{package}.{name.replace('-', '_')}").Model
        if not (plugin := plugins.find("models").get(name)):
            raise PluginFailed(
                f"The model kind {name!r} is not on this host; install its plug-in here, "
                "or use another model."
            )
        if not (kind := adapted(plugin, self.plugin_task)):
            raise PluginFailed(f"The plug-in {name} is not a model of {self.plugin_task}.")
        return kind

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
        names = [name for name in names if len(names) == 1 or self._imports(name)]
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

    def _imports(self, name: str) -> bool:
        with suppress(PluginFailed):  # The selection leaves it out, and says why.
            return bool(self.kind(name))
        return False

    def _built_in(self) -> list[str]:
        return [*_models_in(self.package), *self.paper_names()]


def _models_in(package: str) -> list[str]:
    modules = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name.replace("_", "-") for module in modules)
