"""The ids that a user wants removed: typed, listed in a file, or in X's compliance results."""

import re
from contextlib import closing
from pathlib import Path
from typing import Literal

import polars as pl

from graph.core.errors import Problem
from graph.ingest.formats import inputs, tabular, text
from graph.ingest.formats.cells import parse_ids
from graph.ingest.formats.entities import STATUS
from graph.ingest.formats.id_lists import read_ids
from graph.ingest.formats.parse import parts
from graph.ingest.formats.reading import Options, Reading
from graph.ingest.formats.records import is_json
from graph.ingest.formats.text import FAULT, LINE

Kind = Literal["posts", "users"]
_COLUMNS = {"users": ("user_id", "did", "id"), "posts": ("tweet_id", "uri", "id")}


def checked(texts: list[str], kind: Kind) -> list[str]:
    """Ids as a load would store them. The address of a post on X counts as its id."""
    ids = []
    for value in map(str.strip, texts):
        if kind == "posts" and (status := re.match(STATUS, value)):
            value = status[1]
        elif not value or re.match("https?://", value):
            raise Problem(
                f"{value[:80]!r} is not an id; give the id that the graph has, "
                "such as 20, did:plc:abc123 or at://did:plc:abc123/app.bsky.feed.post/3k4."
            )
        ids.append(value.encode(errors="replace").decode())
    return parse_ids(pl.Series("id", ids, pl.String)).unique(maintain_order=True).to_list()


def listed(path: Path, kind: Kind, trust_ids: bool) -> tuple[list[str], list[str]]:
    """The ids in a file: those to remove for good, and those that X says may return."""
    with closing(inputs.find(path)) as files:
        source = next(files, None)
        if source and source.named and _holds_json(source):
            return _compliance_ids(Reading(source, Options(compliance=kind, trust_ids=trust_ids)))
    return read_ids(path, _COLUMNS[kind], trust_ids), []


def _holds_json(source: inputs.Input) -> bool:
    is_text = not (inputs.is_archive(source) or tabular.is_binary(source))
    return is_text and is_json(text.head(source, "utf-8"))


def _compliance_ids(reading: Reading) -> tuple[list[str], list[str]]:
    barred, hidden, name = [], [], reading.source.name
    for part in parts(reading):
        if part.rejects.height:
            line, reason = part.rejects.select(LINE, FAULT).row(0)
            raise Problem(f"{name}: on line {line}, {reason}; mend it and run this again.")
        if reading.formats - {"api-v2"} or part.batch.tables.keys() - {"deletes"}:
            raise Problem(f"{name} is not a compliance file; give one, or a list of ids.")
        deletes = part.batch.table("deletes")
        barred += deletes.remove("reversible")["id"].to_list()
        hidden += deletes.filter("reversible")["id"].to_list()
    return barred, hidden
