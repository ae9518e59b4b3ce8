from contextlib import suppress

from app.web.calls import run
from app.web.pages.site import Values, from_address, page
from graph.core.errors import NotReady
from workers.operations.analyze.anomalies import get_anomalies
from workers.operations.core import Page


@page("/anomalies", "anomalies.html")
def anomalies() -> Values:
    paging = from_address(Page, limit=25)
    with suppress(NotReady):
        return {"ranking": run(get_anomalies, paging), "paging": paging}
    return {}
