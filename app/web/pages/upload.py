from typing import Any

from app.tokens import Role
from app.web.pages.forms import fields
from app.web.pages.site import asked, page
from app.web.rest.ingest import MAX_UPLOAD_BYTES, IngestOptions, ingest
from app.web.rest.routing import require


@page("/upload", "upload.html")
def upload() -> dict[str, Any]:
    options = [field for field in fields(IngestOptions) if field.name != "name"]
    return {"options": options, "max_bytes": MAX_UPLOAD_BYTES}


@page("/parts/upload", "parts/loaded.html", "POST")
def uploaded() -> dict[str, Any]:
    require(Role.writer)
    return ingest(asked(IngestOptions)).model_dump()
