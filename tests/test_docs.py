"""Nothing that users can call or set is missing from the manual."""

import re
import subprocess
import sys
from importlib import import_module

import pytest
import typer
from pydantic_settings import BaseSettings

from app.cli.main import cli as program
from docs import reference
from graph.core.settings import Settings
from graph.query.guard import run_query
from ml.forecast.models import MODELS as FORECAST_MODELS
from ml.link.models import MODELS
from ml.node.label_models import MODELS as LABEL_MODELS
from ml.node.models import MODELS as BOT_MODELS
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def missing(words):
    return [word for word in words if word not in MANUAL]


def words_of(command):
    yield from (
        name
        for option in command.params
        for name in [*option.opts, *option.secondary_opts][-1:]
        if name.startswith("--")
    )
    for name, below in getattr(command, "commands", {}).items():
        yield name
        yield from words_of(below)


def test_the_reference_is_current():
    committed = (ROOT / "docs" / "reference.md").read_text()
    assert committed == reference.page(), "Run `python -m docs.reference` and commit the page."


def test_commands_and_options():
    assert missing(words_of(typer.main.get_command(program))) == []


def test_every_command_is_in_the_index():
    index = (ROOT / "docs" / "reference.md").read_text()
    assert [
        name for name in typer.main.get_command(program).commands if f"`{name}`" not in index
    ] == []


def test_examples_name_real_commands_and_options():
    scripts = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", MANUAL, re.DOTALL))
    examples = re.findall(r"(?:^|&& |^\$ )flockgraph ([^#&'\n]*)", scripts, re.MULTILINE)
    assert len(examples) > 60
    for example in examples:
        command, words = typer.main.get_command(program), example.split()
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        if words and "TASK" in getattr(command, "commands", {}):
            command = command.commands["TASK"]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert len(words) < len(example.split()), example
        assert {word for word in words if word.startswith("--")} <= known, example


def test_settings():
    for path in ROOT.glob("[agmw]*/**/*.py"):
        if re.search(r"\((Base)?Settings[,)]", path.read_text()):
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    ours = ("app", "workers", "ml", "graph")
    declared = [*BaseSettings.__subclasses__(), *Settings.__subclasses__()]
    kinds = [k for k in declared if k.__module__.partition(".")[0] in ours]
    assert len(kinds) > 6
    names = [
        (k.model_config["env_prefix"] + name).upper() for k in kinds for name in k.model_fields
    ]
    assert missing(names) == []


@pytest.mark.parametrize("models", [MODELS, BOT_MODELS, LABEL_MODELS, FORECAST_MODELS])
def test_models_and_their_settings(models):
    settings = [name for kind in models.names() for name in models.kind(kind).Settings.model_fields]
    assert missing(f"`{name}`" for name in [*models.names(), *settings]) == []


def test_routes(api):
    paths = api["reader"].get("/openapi.json").json()["paths"]
    calls = [
        f"{verb.upper()} {path.removeprefix('/api/v1')}`" for path in paths for verb in paths[path]
    ]
    assert len(calls) > 5
    assert missing(calls) == []


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_their_headings():
    broken = [
        (page.name, target, anchor)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text())
        if anchor not in anchors(page.parent / (target or page.name))
    ]
    assert broken == []


def test_cypher_examples_run(server):
    examples = re.findall(r"```cypher\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    assert all(run_query(server, example).columns for example in examples)


def test_declaring_operations_leaves_their_lazy_imports_alone():
    code = (
        "import sys, workers.operations.analyze.coordination, workers.operations.browse; "
        "print({'polars', 'neo4j', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_help_imports_nothing_heavy():
    code = (
        "import sys, app.cli.main; print({'torch', 'polars', 'neo4j', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
