from typing import Any

from app.web.pages.site import answer, page
from workers.operations.review import review_queue


@page("/review", "review.html")
def review() -> dict[str, Any]:
    return {**answer(review_queue, limit=30)}
