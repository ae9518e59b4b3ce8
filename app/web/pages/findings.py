from app.web.calls import WebContext
from app.web.pages.site import Values, page
from app.web.pages.slices import current_slice
lazy from workers.export.findings import newest_runs


@page("/findings", "findings.html")
def findings() -> Values:
    return {"runs": newest_runs(WebContext(), current_slice())}
