import json
from typing import Any

from werkzeug import Response

from app.output import report
from app.web.pages.site import asked, page
from app.web.rest import jobs as api
from app.web.state import state
from graph.core.errors import NotFound

# The report is one file with its scripts inside, so it runs apart: no session and no network.
_SANDBOX = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'none'"
)


@page("/jobs", "jobs.html")
def jobs() -> dict[str, Any]:
    query = asked(api.Page)
    return api.list_jobs(query) | {"limit": query.limit}


@page("/jobs/<id>", "job.html")
def job(id: str) -> dict[str, Any]:
    return {"job": api.get_job(id)}


@page("/jobs/<id>/report")
def job_report(id: str) -> Response:
    key = (api.get_job(id)["result"] or {}).get("details")
    if not (stored := key and state().store.read(f"files/{key}")):
        raise NotFound(f"Job {id} has no report; compare models to make one.")
    html = report.render(json.loads(stored))
    return Response(html, mimetype="text/html", headers={"Content-Security-Policy": _SANDBOX})
