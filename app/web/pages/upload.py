from typing import Any

from app.web.pages.site import from_address, page
from app.web.uploads import MAX_UPLOAD_BYTES, load_uploads
from graph.ingest.formats.parse import FIELDS
from graph.ingest.load import LoadFailed
from workers.operations.load import LoadOptions, ingest


@page("/upload", "upload.html")
def upload() -> dict[str, Any]:
    return {"load": ingest, "max_bytes": MAX_UPLOAD_BYTES}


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
