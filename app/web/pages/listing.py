"""A list that shows one page of its rows, and downloads whole as CSV.

A view or a template calls `paged`, and `ui.listing` shows the result. The links for the other pages
and for the download lead to the same address with one more parameter, so a list needs no route.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlencode

from flask import abort, request, send_file, url_for
from pydantic_core import to_jsonable_python
from werkzeug import Response

from app.web.calls import body, run, validated
from app.web.pages.site import page, site
from workers.export.csv_file import json_frame, write_csv
from workers.operations.core import Operation, Page, Request

# A download fetches this many rows at a time, so that its length costs no memory.
CHUNK_ROWS = 50_000

type Row = Mapping[str, Any]
# Takes a limit and an offset.
type Fetch = Callable[[int, int], Sequence[Row]]


class Rows(Request):
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class Listing:
    """The `rows` of one page, after `offset` others. `total` is None where it is not known."""

    name: str
    rows: Sequence[Row]
    size: int
    offset: int
    total: int | None
    has_more: bool

    def address(self, offset: int) -> str:
        return _this_address(f"{self.name}_offset", max(offset, 0))

    @property
    def download(self) -> str:
        return _this_address("csv", self.name)


@site.app_template_global()
def paged(
    name: str, source: Sequence[Row] | Fetch, size: int = 25, total: int | None = None
) -> Listing:
    """The page of `source` that the address asks for. If it asks for the CSV, that is the reply.

    `name` is unique on its page, and names the file. Rows beyond a given `total` are left out.
    """
    if total is None and not callable(source):
        total = len(source)

    def fetch(limit: int, offset: int) -> Sequence[Row]:
        limit = limit if total is None else min(limit, total - offset)
        if limit <= 0:
            return []
        return source(limit, offset) if callable(source) else source[offset : offset + limit]

    if request.args.get("csv") == name:
        abort(_csv_file(name, _chunks(fetch)))
    offset = validated(Page, {"offset": request.args.get(f"{name}_offset", 0)}).offset
    rows = fetch(size + 1, offset)
    return Listing(name, rows[:size], size, offset, total, has_more=len(rows) > size)


def rows_of(operation: Operation[Any], key: str, /, **values: Any) -> Fetch:
    """The list under `key` in an operation's result. Its `limit` may pass any `RemoteLimit`."""

    def fetch(limit: int, offset: int) -> Sequence[Row]:
        if "offset" in operation.request.model_fields:
            asked, skipped = {"limit": limit, "offset": offset}, 0
        else:
            asked, skipped = {"limit": offset + limit}, offset
        return _listed(run(operation, operation.local_request(values | asked))[key])[skipped:]

    return fetch


def lists_of(
    operation: Operation[Any], size: int, /, **values: Any
) -> tuple[Any, Callable[[str], Fetch]]:
    """The result of an operation with several lists, and the `rows_of` each by its key.

    The first pages of `size` rows all come from that one result.
    """
    result = run(operation, validated(operation.request, values | {"limit": size + 1}))

    def rows(key: str) -> Fetch:
        later = rows_of(operation, key, **values)
        return lambda limit, offset: (
            _listed(result[key])[offset : offset + limit]
            if offset + limit <= size + 1
            else later(limit, offset)
        )

    return result, rows


@page("/parts/csv", method="POST")
def rows_in_the_page() -> Response:
    """The CSV of rows that no address leads to: a chart's, or those of a form's reply."""
    return _csv_file("rows", [validated(Rows, body()).rows])


def _listed(rows: Any) -> list[Any]:
    """A list as it is, and a dict of counts as rows of `name` and `count`."""
    return [{"name": k, "count": n} for k, n in rows.items()] if isinstance(rows, dict) else rows


def _this_address(parameter: str, value: Any) -> str:
    parameters = request.args.to_dict(flat=False) | {parameter: [str(value)]}
    path = url_for(request.endpoint or "", **request.view_args or {})
    return f"{path}?{urlencode(parameters, doseq=True)}"


def _chunks(fetch: Fetch) -> Iterator[Sequence[Row]]:
    for offset in count(0, CHUNK_ROWS):
        yield (rows := fetch(CHUNK_ROWS, offset))
        if len(rows) < CHUNK_ROWS:
            return


def _csv_file(name: str, chunks: Iterable[Sequence[Row]]) -> Response:
    """The first chunk decides the columns."""

    def frames() -> Iterator[Any]:
        columns: list[str] = []
        for chunk in filter(None, chunks):
            rows = [dict(_cells(row)) for row in to_jsonable_python(chunk, inf_nan_mode="null")]
            columns = columns or list(dict.fromkeys(key for row in rows for key in row))
            yield json_frame(columns, [[row.get(key) for key in columns] for row in rows])

    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    write_csv(frames(), file, spreadsheet=True)
    file.seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name=f"{name}.csv")


def _cells(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A nested record becomes columns like `author_id`, and a list of words or posts one cell."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}_")
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            yield prefix + key, ", ".join(value)
        elif isinstance(value, list) and all(isinstance(i, dict) and "text" in i for i in value):
            yield prefix + key, "\n\n".join(post["text"] or "" for post in value)
        else:
            yield prefix + key, value
