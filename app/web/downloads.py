"""A query's result as a file."""

from typing import Any

from flask import Response

from app.web.calls import reply
from workers.export.csv_file import rows_as_csv


def query_file(result: Any, name: str, format: str) -> Response:
    """The rows as `name`.csv, or as a JSON list of objects. `X-Truncated` says if they were cut."""
    columns, rows = result["columns"], result["rows"]
    if format == "csv":
        response = Response(rows_as_csv(columns, rows), mimetype="text/csv")
        response.headers["Content-Disposition"] = f'attachment; filename="{name}.csv"'
    else:
        response = reply([dict(zip(columns, row, strict=True)) for row in rows])
    response.headers["X-Truncated"] = str(result["truncated"] or "cut_by" in result).lower()
    return response
