"""Write docs/reference.md from the commands, settings and routes: `python -m docs.reference`."""

import re
import tomllib
from importlib import import_module
from pathlib import Path

import typer
from pydantic_settings import BaseSettings

from app.cli.main import cli
from app.web.rest.routing import routes
from graph.snapshot.slice import Slice
from workers.operations.core.requests import inputs

DOCS = Path(__file__).parent


def table(header, rows):
    cells = [[" ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def options(command, parameters):
    """A table of what `--help` says about these parameters."""
    context = typer.Context(command)
    records = filter(None, (one.get_help_record(context) for one in parameters))
    rows = [(f"`{re.sub(r'^([^-]\S*) <.*', r'\1', name)}`", help) for name, help in records]
    return table(["Argument or option", "Meaning"], rows)


def sections(command, words):
    """A section for `command` and for each below it, without the options that many share."""
    shared = {"study", "as_json"}
    takes_slice = Slice.model_fields.keys() <= {one.name for one in command.params}
    own = [one for one in command.params if one.name not in shared]
    if takes_slice:
        own = [one for one in own if one.name not in Slice.model_fields]
    yield f"{'###' if len(words) == 1 else '####'} `{' '.join(words)}`"
    yield command.help.strip() + (
        " It takes [a slice](#options-of-a-slice)." if takes_slice else ""
    )
    if own:
        yield options(command, own)
    for name, below in getattr(command, "commands", {}).items():
        yield from sections(below, [*words, name])


def defaults():
    """The plain default, if it has one, of each variable that a settings class reads."""
    values = {}
    for path in sorted(DOCS.parent.glob("[agmw]*/**/*.py")):
        module = ".".join(path.relative_to(DOCS.parent).with_suffix("").parts)
        for name in re.findall(r"^class (\w+)\((?:Base)?Settings[,)]", path.read_text(), re.M):
            kind = getattr(import_module(module), name)
            for key, field in kind.model_fields.items() if issubclass(kind, BaseSettings) else ():
                plain = field.default and isinstance(field.default, str | int | float)
                variable = (kind.model_config["env_prefix"] + key).upper()
                values[variable] = f"`{field.default}`" if plain else ""
    return values


def settings():
    meanings = tomllib.loads((DOCS / "settings.toml").read_text())
    meanings = {f"FLOCKGRAPH_{name}": meaning for name, meaning in meanings.items()}
    values = defaults()
    if unexplained := values.keys() - meanings.keys():
        raise LookupError(f"Say in docs/settings.toml what these mean: {sorted(unexplained)}")
    return [(f"`{name}`", values.get(name, ""), meanings[name]) for name in sorted(meanings)]


def calls():
    for route in sorted(routes(), key=lambda route: (route.path, route.method)):
        path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route.path)
        for operation in sorted(route.operations, key=lambda operation: operation.name):
            request = operation.request if route.is_shared else route.request
            takes_slice = issubclass(request, Slice)
            fields = [
                f"`{one.name}={one.default}`" if one.kind == "const" else f"`{one.name}`"
                for one in inputs(request)
                if route.places.get(one.name) != "path"
                and not (takes_slice and one.name in Slice.model_fields)
            ]
            does = operation.description.split("\n\n")[0]
            takes = ", ".join(fields + ["a slice"] * takes_slice)
            yield f"`{route.method} {path}`", f"`{operation.name}`", operation.role, does, takes


def page():
    commands = typer.main.get_command(cli).commands
    filters = [one for one in commands["export"].params if one.name in Slice.model_fields]
    return (
        (DOCS / "reference.template")
        .read_text()
        .format(
            index=", ".join(f"[`{name}`](#{name})" for name in sorted(commands)),
            slices=options(commands["export"], filters),
            commands="\n\n".join(
                part for name in sorted(commands) for part in sections(commands[name], [name])
            ),
            settings=table(["Variable", "Default", "Meaning"], settings()),
            calls=table(["Call", "Notebook method", "Role", "What it does", "Fields"], calls()),
        )
    )


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(page())
