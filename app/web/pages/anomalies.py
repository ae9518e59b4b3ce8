from contextlib import suppress

from app.web.calls import call
from app.web.pages.listing import paged, rows_of
from app.web.pages.site import Values, page
from graph.core.errors import NotReady
from workers.operations.analyze.anomalies import get_anomalies


@page("/anomalies", "anomalies.html")
def anomalies() -> Values:
    with suppress(NotReady):
        ranking = call(get_anomalies, limit=1)
        accounts = paged("accounts", rows_of(get_anomalies, "accounts"), total=ranking["flagged"])
        return {"ranking": ranking, "accounts": accounts}
    return {}
