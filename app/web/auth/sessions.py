"""A browser's login: a cookie that scripts cannot read, and a header that other sites cannot."""

import hashlib
import hmac
from typing import Any

from flask import request
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from app import tokens
from app.tokens import Role
from app.web.auth.admission import admit
from app.web.state import state

CSRF_HEADER = "X-CSRF-Token"


def role() -> Role | None:
    """The role of this request's session, if it has one."""
    holder = tokens.holder_of_session(state().store, secret) if (secret := _secret()) else None
    # SameSite is not enough: to a browser, every port of a host is the same site.
    sent = request.headers.get(CSRF_HEADER, "").encode()
    changes = request.method not in ("GET", "HEAD")
    if holder and changes and not hmac.compare_digest(sent, csrf_token().encode()):
        raise Forbidden("This request did not come from a current page; reload it and try again.")
    return admit(holder) if holder else None


def csrf_token() -> str:
    return hmac.new(_secret().encode(), b"csrf", hashlib.sha256).hexdigest()


def begin(response: Response, secret: str) -> Response:
    tokens.end_session(state().store, _secret())
    response.set_cookie(_cookie(), secret, max_age=tokens.SESSION_LIFE // 1000, **_attributes())
    return response


def end(response: Response) -> Response:
    tokens.end_session(state().store, _secret())
    response.delete_cookie(_cookie(), **_attributes())
    return response


def _secret() -> str:
    return request.cookies.get(_cookie(), "")


def _cookie() -> str:
    """The cookie's name. It holds the study's port, since a host's ports share their cookies."""
    port = request.host.rpartition(":")[2]
    return f"flockgraph_{port}" if port.isdigit() else "flockgraph"


def _attributes() -> dict[str, Any]:
    return {"httponly": True, "samesite": "Lax", "secure": request.is_secure}
