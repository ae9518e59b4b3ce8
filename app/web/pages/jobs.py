from collections.abc import Sequence
from contextlib import suppress

from flask import request
from werkzeug import Response

from app.output import report
from app.web.calls import call
from app.web.pages.formatting import without
from app.web.pages.listing import Row, lists_of, paged
from app.web.pages.site import Values, page
from graph.core.errors import NotFound
from workers.operations.evaluate import job_report
from workers.operations.jobs import get_job, job_rows, list_jobs

JOBS = 50
# The report is one file with its scripts inside, so it runs apart: no session and no network.
_SANDBOX = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'none'"
)


@page("/jobs", "jobs.html")
def jobs() -> Values:
    task = request.args.get("task") or None
    listed, rows = lists_of(list_jobs, JOBS, task=task)

    def in_brief(limit: int, offset: int) -> list[Row]:
        """Parameters and results differ from task to task, and would each make many columns."""
        return [
            {**without(job, "parameters", "result"), "report": "details" in (job["result"] or {})}
            for job in rows("jobs")(limit, offset)
        ]

    return {"jobs": paged("jobs", in_brief, JOBS, None if task else listed["total"])}


@page("/jobs/<id>", "job.html")
def job(id: str) -> Values:
    def rows(limit: int, offset: int) -> Sequence[Row]:
        with suppress(NotFound):  # The rows are removed sooner than their job may be.
            return call(job_rows, id=id, limit=limit, offset=offset)["rows"]
        return []

    job = call(get_job, id=id)
    return {"job": job, "rows": "shares" in (job["result"] or {}) and paged("rows", rows, JOBS)}


@page("/jobs/<id>/report")
def comparison(id: str) -> Response:
    html = report.render(call(job_report, id=id))
    return Response(html, mimetype="text/html", headers={"Content-Security-Policy": _SANDBOX})
