from app.web.calls import call
from app.web.pages.site import Values, page
from workers.operations.analyze.network import analyze_network
from workers.operations.jobs import list_jobs


@page("/communities", "communities.html")
def communities() -> Values:
    """Show the newest finished analysis, whose figures are those on the graph."""
    done = (job for job in call(list_jobs, task=analyze_network.job)["jobs"] if job["result"])
    return {"job": next(done, None), "analysis": analyze_network}
