from typing import Any

from app.web.pages.forms import fields
from app.web.pages.site import page
from app.web.state import state
from graph.snapshot.network_request import NetworkAnalysis
from graph.state import jobs


@page("/communities", "communities.html")
def communities() -> dict[str, Any]:
    """The newest analysis is the one whose figures are on the graph."""
    done = (job for job in jobs.latest(state().db, 50, "analyze-network") if job["result"])
    return {"job": next(done, None), "form": fields(NetworkAnalysis)}
