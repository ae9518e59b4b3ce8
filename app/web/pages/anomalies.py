from contextlib import suppress
from typing import Any

from app.web.pages.site import asked, page
from app.web.rest.anomalies import get_anomalies
from app.web.rest.coordination import Slice
from graph.core.errors import NotReady


@page("/anomalies", "anomalies.html")
def anomalies() -> dict[str, Any]:
    paging = asked(Slice, limit=25)
    with suppress(NotReady):
        return {"found": get_anomalies(paging), "paging": paging}
    return {}
