from io import BytesIO
from typing import Any

from flask import send_file
from werkzeug import Response

from app.web.pages.site import from_address, page
from app.web.uploads import MAX_UPLOAD_BYTES, load_uploads
from graph.ingest.formats.parse import FIELDS
from graph.ingest.load import LoadFailed
from workers.operations.load import LoadOptions, ingest
lazy from graph.ingest.simulate import simulate
lazy from graph.ingest.simulate.scraped import scraped

EXAMPLE_USERS = 400


@page("/upload", "upload.html")
def upload() -> dict[str, Any]:
    return {"load": ingest, "max_bytes": MAX_UPLOAD_BYTES}


@page("/upload/example")
def example_file() -> Response:
    text = scraped(simulate(EXAMPLE_USERS)).write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ")
    file = BytesIO(text.encode())
    return send_file(file, "text/csv", as_attachment=True, download_name="simulated-posts.csv")


@page("/parts/upload", "parts/loaded.html", "POST")
def uploaded() -> dict[str, Any]:
    try:
        result = load_uploads(from_address(LoadOptions))
    except LoadFailed as failure:
        # A table that was not understood comes back with its first rows, to choose its fields.
        tables = [vars(file) for file in failure.summary.files if file.preview]
        if not tables:
            raise
        return {"error": str(failure), "files": tables, "fields": FIELDS}
    return {**result, "fields": FIELDS}
