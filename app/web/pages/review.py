from app.web.pages.site import Values, answer, page
from workers.operations.review import review_queue


@page("/review", "review.html")
def review() -> Values:
    return answer(review_queue, limit=30)
