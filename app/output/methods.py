"""What a paper must state about its data and methods, as Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from app.output.text_tables import Table, contents, figure, listing
from graph.query.provenance import JobFacts
from graph.snapshot.slice import described
lazy from workers.export.methods import Methods, ModelFacts

_COVERAGE = (
    "`public` adds up the platform's own counts, over the tweets or accounts (`nodes`) for which "
    "one was loaded. `observed` is how many of those are edges in the graph."
)
HITS = (
    "A hit was collected as a record in its own right. Context came only inside another record, as "
    "a retweeted or quoted tweet does. Of a stub, only the id is known. A retweet counts as an "
    "engagement, not as a tweet. Active users wrote a hit, engaged with a tweet or were shown one."
)
_SLICE = (
    "The contents, analyses and models are those of this slice. The sources and the share that "
    "was observed are those of the whole study."
)
_MARKS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def markdown(methods: Methods) -> str:
    return "\n\n".join(_blocks(methods)) + "\n"


def _blocks(methods: Methods) -> Iterator[str]:
    yield "# Data and methods"
    yield f"The study as it stood at {methods['made_at']}. All times are UTC."
    if methods["slice"]:
        yield f"Slice: {_escaped(described(methods['slice']))}. {_SLICE}"
    sources = methods["sources"]
    yield "## Sources"
    yield (
        f"Files loaded: {len(sources):,}. Records read: {methods['records']:,}. "
        f"Records rejected: {methods['rejected']:,}."
    )
    yield from _tables(
        listing("Files", sources, ["name", "format", "records", "rejected", "finished", "sha256"]),
        listing(
            "Searches and crawl times",
            [source for source in sources if source["query"] or source["crawled_at"]],
            ["name", "query", "crawled_at"],
        ),
        _jobs("Collections", methods["collections"]),
        listing("Spans that a stream no longer had", methods["gaps"]),
    )
    yield "## Contents"
    yield HITS
    yield from _tables(*contents(methods))
    yield "## Share of the public counts that was observed"
    covered = [row for row in methods["coverage"] if row["nodes"]]
    yield _COVERAGE if covered else "The data has no public counts."
    yield from _tables(listing("", covered))
    yield "## Analyses"
    yield from list(_tables(_jobs("", methods["analyses"]))) or ["None was run."]
    yield "## Models"
    if not methods["models"]:
        yield "None was trained."
    for model in methods["models"]:
        yield from _tables(_card(model))
        yield from map(_escaped, model["notes"])
    yield "## Versions"
    rows = [{"software": name, "version": number} for name, number in methods["versions"].items()]
    yield from _tables(listing("", rows))


def _jobs(title: str, jobs: list[JobFacts]) -> Table:
    rows = [
        {**job, "parameters": _settings(job["parameters"]), "result": _settings(job["result"])}
        for job in jobs
    ]
    return listing(title, rows)


def _card(model: ModelFacts) -> Table:
    scores = {
        f"{part} scores": ", ".join(
            f"{name} {value:.3f}"
            for name, value in metrics["overall"].items()
            if isinstance(value, float) and name != "pr_auc"
        )
        for part, metrics in model["metrics"].items()
        if metrics and "overall" in metrics
    }
    rows = {
        "task": model["task"],
        "name": model["name"],
        "active": figure(model["active"]),
        "trained_at": model["trained_at"],
        "seed": str(model["seed"]),
        "parameters": _settings(model["parameters"]),
        "data": _settings(model["data"]),
        **scores,
    }
    return Table(
        model["id"], ["fact", "value"], [[n.replace("_", " "), v] for n, v in rows.items()]
    )


def _settings(values: dict[str, Any]) -> str:
    """The values as `name = value`, with numbers left exact and empty values left out."""
    return ", ".join(
        f"{name} = {f'({_settings(value)})' if isinstance(value, dict) else value}"
        for name, value in values.items()
        if value not in (None, [], {})
    )


def _tables(*tables: Table) -> Iterator[str]:
    for table in tables:
        if table.title and table.rows:
            yield f"### {_escaped(table.title)}"
        if table.rows:
            lines = [table.columns, ["---"] * len(table.columns), *table.rows]
            yield "\n".join(f"| {' | '.join(map(_escaped, cells))} |" for cells in lines)


def _escaped(text: str) -> str:
    """The text with Markdown's marks escaped, so that it is no markup and cannot end its cell."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return _MARKS.sub(r"\\\g<0>", printable)
