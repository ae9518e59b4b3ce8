from typing import Any

from flask import request

from app.web.calls import call
from app.web.pages.site import page
from workers.operations.sources import sources
from workers.operations.unload import unload


@page("/sources", "sources.html")
def source_list() -> dict[str, Any]:
    return {**call(sources)}


@page("/parts/unload", "parts/unload.html")
def unload_preview() -> dict[str, Any]:
    return {"plan": call(unload, source=request.args.get("source", ""), dry_run=True)}
