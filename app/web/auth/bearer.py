"""Who sent a REST request: the holder of its token, or else of its browser's session."""

from flask import g, request
from werkzeug.exceptions import Unauthorized

from app import tokens
from app.web.auth import sessions
from app.web.auth.admission import admit, admit_stranger
from app.web.state import state


def authenticate() -> None:
    """Set `g.role`, or refuse the request."""
    header = request.authorization
    token = header.token if header and header.type == "bearer" else None
    if token:
        holder = tokens.holder_of(state().store, token)
        g.role = holder and admit(holder)
    else:
        g.role = sessions.role()
    if not g.role:
        admit_stranger()
        cause = (
            "This token is not known, or was revoked"
            if token
            else "Send the header Authorization: Bearer TOKEN"
        )
        raise Unauthorized(f"{cause}; `flockgraph token` makes one.")
