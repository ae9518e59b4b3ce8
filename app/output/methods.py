"""What a paper must state about its data and methods, as Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from app.output.figures import Table, contents, figure, listing

_COVERAGE = (
    "`public` adds up the platform's own counts, over the tweets or accounts (`nodes`) for which "
    "one was loaded. `observed` is how many of those are edges in the graph."
)
_HITS = (
    "A hit was collected as a record in its own right. Context came only inside another record, as "
    "a retweeted or quoted tweet does. Of a stub, only the id is known. A retweet counts as an "
    "engagement, not as a tweet. Active users wrote a hit, engaged with a tweet or were shown one."
)
_MARKS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def markdown(found: dict[str, Any]) -> str:
    return "\n\n".join(_blocks(found)) + "\n"


def _blocks(found: dict[str, Any]) -> Iterator[str]:
    yield "# Data and methods"
    yield f"The study as it stood at {found['made_at']}. All times are UTC."
    sources = found["sources"]
    yield "## Sources"
    yield (
        f"Files loaded: {len(sources):,}. Records read: {found['records']:,}. "
        f"Records rejected: {found['rejected']:,}."
    )
    yield from _tables(
        listing("Files", sources, ["name", "format", "records", "rejected", "finished", "sha256"]),
        listing(
            "Searches and crawl times",
            [source for source in sources if source["query"] or source["crawled_at"]],
            ["name", "query", "crawled_at"],
        ),
        _jobs("Collections", found["collections"]),
        listing("Spans that a stream no longer had", found["gaps"]),
    )
    yield "## Contents"
    yield _HITS
    yield from _tables(*contents(found))
    yield "## Share of the public counts that was observed"
    covered = [row for row in found["coverage"] if row["nodes"]]
    yield _COVERAGE if covered else "The data has no public counts."
    yield from _tables(listing("", covered))
    yield "## Analyses"
    yield from list(_tables(_jobs("", found["analyses"]))) or ["None was run."]
    yield "## Models"
    if not found["models"]:
        yield "None was trained."
    for model in found["models"]:
        yield from _tables(_card(model))
        yield from map(_escaped, model["notes"])
    yield "## Versions"
    rows = [{"software": name, "version": number} for name, number in found["versions"].items()]
    yield from _tables(listing("", rows))


def _jobs(title: str, jobs: list[dict[str, Any]]) -> Table:
    rows = [job | {key: _settings(job[key]) for key in ("parameters", "result")} for job in jobs]
    return listing(title, rows)


def _card(model: dict[str, Any]) -> Table:
    scores = {
        f"{part} scores": ", ".join(
            f"{name} {value:.3f}"
            for name, value in of["overall"].items()
            if isinstance(value, float) and name != "pr_auc"
        )
        for part, of in model["metrics"].items()
        if of and "overall" in of
    }
    rows = {name: figure(model[name]) for name in ("task", "name", "active", "trained_at")} | {
        "seed": str(model["seed"]),
        "parameters": _settings(model["parameters"]),
        "data": _settings(model["data"]),
        **scores,
    }
    return Table(
        model["id"], ["fact", "value"], [[n.replace("_", " "), v] for n, v in rows.items()]
    )


def _settings(values: dict[str, Any]) -> str:
    """Numbers stay exact here, unlike figures."""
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
    """A file's name or a search must not become markup, or end its cell."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return _MARKS.sub(r"\\\g<0>", printable)
