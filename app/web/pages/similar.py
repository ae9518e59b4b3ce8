from app.web.pages.site import Values, answer, page
from workers.operations.similar import similar


@page("/parts/similar", "parts/similar.html")
def similar_items() -> Values:
    return answer(similar, limit=100)
