from contextlib import suppress
from typing import Any

from app.api.anomalies import get_anomalies
from app.api.coordination import Slice
from app.pages.site import asked, page
from graph.errors import NotReady


@page("/anomalies", "anomalies.html")
def anomalies() -> dict[str, Any]:
    paging = asked(Slice, limit=25)
    with suppress(NotReady):
        return {"found": get_anomalies(paging), "paging": paging}
    return {}
