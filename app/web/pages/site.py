"""What all pages share: the login check, the frame's values and Plotly's script."""

import os
import re
from collections.abc import Callable, Mapping
from functools import cache, wraps
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, send_file, url_for
from pydantic import BaseModel
from werkzeug import Response
from werkzeug.exceptions import Unauthorized

from app.stack.processes import HOME_MARK
from app.web.auth import sessions
from app.web.calls import in_query, run, validated
from workers.operations.core import Operation, Role
from workers.operations.core.requests import inputs

# What a view gives its template.
type Values = Mapping[str, Any]

site = Blueprint("pages", __name__, template_folder="templates", static_folder="static")

_PLOTLY = distribution("plotly")
_PLOTLY_FILE = Path(str(_PLOTLY.locate_file("plotly/package_data/plotly.min.js")))
_YEAR = 365 * 86_400


def page[View: Callable[..., Any]](
    path: str, template: str = "", method: str = "GET"
) -> Callable[[View], View]:
    """The view returns the template's values, or a response. Any role may look at any page."""

    def register(view: View) -> View:
        @wraps(view)
        def serve(**arguments: Any) -> Response | str:
            g.role = sessions.role()
            if not g.role and path.startswith("/parts/"):
                raise Unauthorized("The session has ended; reload the page to log in.")
            if not g.role:
                return redirect(url_for("pages.login", next=request.full_path.rstrip("?")))
            values = view(**arguments)
            return values if isinstance(values, Response) else render_template(template, **values)

        site.add_url_rule(path, view_func=serve, methods=[method])
        return view

    return register


def from_address[Model: BaseModel](model: type[Model], **defaults: Any) -> Model:
    """A request from the query string's parameters, with `defaults` for those that it lacks."""
    typed = in_query(model).items()
    given = {k: v for k, v in typed if v not in ("", [""]) and k in model.model_fields}
    return validated(model, defaults | given)


def answer[Result](operation: Operation[Result], **defaults: Any) -> Result:
    """The operation's result for the request in the query string."""
    return run(operation, from_address(operation.request, **defaults))


site.add_app_template_global(inputs)


@site.app_template_global()
def can(role: str) -> bool:
    return bool(g.get("role") and g.role.covers(Role(role)))


@site.app_context_processor
def frame() -> dict[str, Any]:
    return {
        "study": Path(os.environ.get(HOME_MARK, "")).name,
        "csrf_token": sessions.csrf_token(),
        "plotly_url": url_for("pages.plotly", v=_PLOTLY.version),
        "plotly_styles": _plotly_styles(),
    }


@site.get("/static/plotly.js")
def plotly() -> Response:
    return send_file(_PLOTLY_FILE, "text/javascript", max_age=_YEAR)


@cache
def _plotly_styles() -> list[str]:
    """Plotly adds inline styles for maps, which our policy forbids, unless these ids exist."""
    ids = re.findall(rb'getElementById\("([0-9a-f]{64})"\)', _PLOTLY_FILE.read_bytes())
    return [name.decode() for name in ids]
