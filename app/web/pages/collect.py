from app.web.calls import call
from app.web.pages.site import Values, page
from workers.operations.collect.bluesky import collect_bluesky
from workers.operations.collect.search import collect_search
from workers.operations.collect.status import collect_status
from workers.operations.collect.timeline import collect_timeline


@page("/collect", "collect.html")
def collect() -> Values:
    forms = {"bluesky": collect_bluesky, "search": collect_search, "timeline": collect_timeline}
    return {"status": call(collect_status), **forms}
