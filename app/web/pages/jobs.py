from werkzeug import Response

from app.output import report
from app.web.calls import call, run
from app.web.pages.site import Values, from_address, page
from workers.operations.evaluate import job_report
from workers.operations.jobs import JobFilter, get_job, list_jobs

# The report is one file with its scripts inside, so it runs apart: no session and no network.
_SANDBOX = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'none'"
)


@page("/jobs", "jobs.html")
def jobs() -> Values:
    query = from_address(JobFilter)
    return {**run(list_jobs, query), "limit": query.limit}


@page("/jobs/<id>", "job.html")
def job(id: str) -> Values:
    return {"job": call(get_job, id=id)}


@page("/jobs/<id>/report")
def comparison(id: str) -> Response:
    html = report.render(call(job_report, id=id))
    return Response(html, mimetype="text/html", headers={"Content-Security-Policy": _SANDBOX})
