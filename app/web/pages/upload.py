from typing import Any

from app.web.pages.site import from_address, page
from app.web.uploads import MAX_UPLOAD_BYTES, load_uploads
from workers.operations.load import LoadOptions, ingest


@page("/upload", "upload.html")
def upload() -> dict[str, Any]:
    return {"load": ingest, "max_bytes": MAX_UPLOAD_BYTES}


@page("/parts/upload", "parts/loaded.html", "POST")
def uploaded() -> dict[str, Any]:
    return {**load_uploads(from_address(LoadOptions))}
