"""The review queue, and the labels on a user's or a tweet's page."""

from contextlib import suppress

from flask import request

from app.web.calls import call
from app.web.pages import browse
from app.web.pages.site import Values, answer, page
from app.web.state import state
from graph.core.errors import NotReady
from workers.operations import labels
from workers.operations.review import review_queue
lazy from graph.query.labels import find


@page("/review", "review.html")
def review() -> Values:
    queue = answer(review_queue, limit=30)
    return {**queue, "tasks": call(labels.list_tasks)["tasks"], "start": labels.start_task}


@page("/parts/review-item", "parts/review_item.html")
def review_item() -> Values:
    """An account or a post without its label, which would sway a second coder."""
    if request.args.get("entity") == "tweet":
        return browse.tweet(request.args["id"])
    values = browse.user(request.args["id"])
    return {**values, "user": values["user"] | {"label": None}}


@page("/parts/review-progress", "parts/review_progress.html")
def review_progress() -> Values:
    task, agreement = labels.progress(find(state().db, request.args["task"])), None
    with suppress(NotReady):
        agreement = answer(labels.coder_agreement)
    return {"task": task, "agreement": agreement}


@page("/parts/labels", "parts/labels.html")
def item_labels() -> Values:
    item = {name: request.args[name] for name in request.args.keys() & {"user_id", "tweet_id"}}
    return {**call(labels.item_labels, **item), "item": item}
