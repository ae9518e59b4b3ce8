"""The pages. They hold no script, and remember a visitor only in encrypted cookies."""

import hmac
import json
import secrets
from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken
from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from redis import RedisError
from werkzeug import Response

from app.web.donation import coverage
from app.web.donation.donors import Donors, revoke
from app.web.donation.settings import DonationSettings
from app.web.state import state
from graph.core.errors import NotReady, Problem
from graph.state.x import windows
from workers.collect.x.settings import XSettings
from workers.collect.x.vault import Vault

# Each cookie's life in seconds.
COOKIES = {"donation-sign-in": 900, "donor": 365 * 86_400}
WINDOWS = 24
_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
# A link can name one of these, but cannot put words of its own on the page.
_ERRORS = {
    "declined": "You did not allow access on X.",
    "stale": "This sign-in has expired, or began in another browser.",
}

pages = Blueprint(
    "donation", __name__, url_prefix="/donate", template_folder="templates", static_folder="static"
)


@pages.before_request
def prepare() -> None:
    try:
        settings, x = DonationSettings(), XSettings()
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0]).upper()
        raise NotReady(f"FLOCKGRAPH_X_{name} is not valid; its operator must mend it.") from None
    if not settings.client_id:
        abort(404)
    g.donors, g.lacking = Donors(state().db, Vault(), settings, x), settings.lacking(x)


@pages.after_request
def protect(response: Response) -> Response:
    # The address that X sends a visitor back to holds their code.
    response.headers.update({"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"})
    return response


@pages.get("/")
def landing() -> str:
    return _page("landing", coverage=coverage.current(state().db, g.donors.x.api_url))


@pages.get("/<any(about, privacy, success):name>")
def text(name: str) -> str:
    return _page(name)


@pages.get("/withdrawn")
def withdrawn() -> str:
    return _page("withdrawn", revoked="unconfirmed" not in request.args)


@pages.get("/error")
def error() -> str:
    return _page("error", reason=_ERRORS.get(request.args.get("reason", ""), _ERRORS["stale"]))


@pages.get("/dashboard")
def dashboard() -> str:
    donor = _recall("donor")
    return _page(
        "dashboard",
        coverage=coverage.current(state().db, g.donors.x.api_url),
        windows=windows.latest(state().db, WINDOWS)[::-1],
        token=donor and (token := g.donors.vault.get(donor["id"])) and token.shown(),
        check=donor.get("check"),
    )


@pages.get("/start")
def start() -> Response:
    _require_open()
    url, proof = g.donors.begin()
    return _remember(
        redirect(url), "donation-sign-in", proof | {"leave": "withdraw" in request.args}
    )


@pages.get("/callback")
def callback() -> Response:
    _require_open()
    begun = _recall("donation-sign-in")
    if not _same(request.args.get("state"), begun.get("state")):
        return redirect(url_for(".error", reason="stale"))
    if not (code := request.args.get("code")):
        response = redirect(url_for(".error", reason="declined"))
    elif begun["leave"]:
        credential = g.donors.sign_in(code, begun["verifier"])
        response = _left(g.donors.withdraw(credential.id) & revoke(credential))
    else:
        g.donors.keep(credential := g.donors.sign_in(code, begun["verifier"]))
        donor = {"id": credential.id, "check": secrets.token_urlsafe(16)}
        response = _remember(redirect(url_for(".text", name="success")), "donor", donor)
    response.delete_cookie("donation-sign-in", "/donate")
    return response


@pages.post("/withdraw")
def withdraw() -> Response:
    request.max_content_length = 1024
    donor = _recall("donor")
    if not _same(request.form.get("check"), donor.get("check")):
        raise Problem("This browser is not known as a donor's; withdraw from the dashboard.")
    return _left(g.donors.withdraw(donor["id"]))


@pages.errorhandler(Problem)
def failed(problem: Problem) -> ResponseReturnValue:
    return _page("error", reason=str(problem)), problem.status


@pages.errorhandler(RedisError)
def unavailable(_: RedisError) -> ResponseReturnValue:
    return _page("error", reason="The study's servers are busy; try again in a minute."), 503


def _page(name: str, **values: Any) -> str:
    return render_template(f"donation/{name}.html", page=name, **values)


def _require_open() -> None:
    if g.lacking:
        raise NotReady("This study is not taking tokens at present; come back later.")


def _left(revoked: bool) -> Response:
    response = redirect(url_for(".withdrawn", unconfirmed=None if revoked else 1), 303)
    response.delete_cookie("donor", "/donate")
    return response


def _same(given: str | None, kept: str | None) -> bool:
    return bool(given and kept and hmac.compare_digest(given.encode(), kept.encode()))


def _remember(response: Response, cookie: str, value: dict[str, Any]) -> Response:
    response.set_cookie(
        cookie,
        g.donors.vault.cipher(cookie).encrypt(json.dumps(value).encode()).decode(),
        max_age=COOKIES[cookie],
        path="/donate",
        secure=g.donors.settings.public_url.startswith("https:"),
        httponly=True,
        samesite="Lax",
    )
    return response


def _recall(cookie: str) -> dict[str, Any]:
    with suppress(InvalidToken, ValueError):
        sealed = request.cookies.get(cookie, "")
        return dict(json.loads(g.donors.vault.cipher(cookie).decrypt(sealed, COOKIES[cookie])))
    return {}
