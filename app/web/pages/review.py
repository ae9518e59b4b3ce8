from typing import Any

from flask import request

from app.web.pages.site import asked, page
from app.web.rest import bots
from app.web.rest.browse import get_user
from app.web.state import state
from ml.core.registry import Registry


@page("/review", "review.html")
def review() -> dict[str, Any]:
    return bots.review_queue(asked(bots.Page, limit=30))


@page("/parts/account", "parts/account.html")
def account() -> dict[str, Any]:
    return {"user": get_user(request.args["id"]), "models": Registry(state().store).active_models()}


@page("/parts/bot-score", "parts/bot_score.html")
def bot_score() -> dict[str, Any]:
    return bots.bot_score(request.args["id"], asked(bots.Which))
