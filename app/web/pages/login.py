import re

from flask import redirect, render_template, request
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from app import tokens
from app.web.auth import sessions
from app.web.pages.site import site
from app.web.state import state

MAX_FORM_BYTES = 2**20


@site.get("/login")
def login() -> Response:
    # A preview of the link asks with HEAD, and must not use it up.
    if (code := request.args.get("code")) is None or request.method == "HEAD":
        return _form()
    if session := tokens.session_for_link(state().store, code):
        return _enter(session)
    if sessions.role():
        return redirect("/", 303)
    return _form("This link is used up or has expired; `flockgraph up` prints a new one.")


@site.post("/login")
def log_in() -> Response:
    request.max_content_length = MAX_FORM_BYTES
    if _is_foreign():
        raise Forbidden("This form was sent from another site; open the login page and use that.")
    if session := tokens.session_for_token(state().store, request.form.get("token", "").strip()):
        return _enter(session)
    return _form("This token is not known in this study; `flockgraph token` makes one.")


@site.post("/logout")
def log_out() -> Response:
    sessions.role()  # Refuses a forged request.
    return sessions.end(Response(status=204))


def _form(error: str | None = None) -> Response:
    html = render_template("login.html", error=error)
    return Response(html, 401 if error else 200, mimetype="text/html")


def _enter(session: str) -> Response:
    target = request.args.get("next", "")
    # Browsers read a second slash or a backslash as the start of another host.
    is_ours = re.fullmatch(r"/(?![/\\])[^\x00-\x1f\x7f]*", target)
    return sessions.begin(redirect(target if is_ours else "/", 303), session)


def _is_foreign() -> bool:
    if fetched_by := request.headers.get("Sec-Fetch-Site"):
        return fetched_by not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host
