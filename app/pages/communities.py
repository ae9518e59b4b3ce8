from typing import Any

from app.api.state import state
from app.pages.forms import fields
from app.pages.site import page
from graph import jobs
from workers.network_requests import NetworkAnalysis


@page("/communities", "communities.html")
def communities() -> dict[str, Any]:
    """The newest analysis is the one whose figures are on the graph."""
    done = (job for job in jobs.latest(state().db, 50, "analyze-network") if job["result"])
    return {"job": next(done, None), "form": fields(NetworkAnalysis)}
