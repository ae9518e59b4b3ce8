from contextlib import suppress

from app.web.calls import call
from app.web.pages.listing import paged, rows_of
from app.web.pages.site import Values, page
from app.web.pages.slices import slice_in_address
from graph.core.errors import NotReady
from workers.operations.analyze.anomalies import get_anomalies, list_anomaly_runs


@page("/anomalies", "anomalies.html")
def anomalies() -> Values:
    runs, filters = call(list_anomaly_runs), slice_in_address()
    with suppress(NotReady):
        ranking = call(get_anomalies, limit=1, **filters)
        rows = rows_of(get_anomalies, "accounts", **filters)
        accounts = paged("accounts", rows, total=ranking["flagged"])
        return {"ranking": ranking, "accounts": accounts, **runs}
    return runs
