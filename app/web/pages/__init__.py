"""The workbench. A page renders the results of operations, and has forms for their requests."""

import pkgutil
from importlib import import_module

from flask import Flask, render_template

from app.web.errors import ProblemDetails
from app.web.pages import advice, formatting
from app.web.pages.site import site


def register(app: Flask) -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.policies["json.dumps_kwargs"] = {"sort_keys": False}
    app.jinja_env.filters.update(formatting.FILTERS, prose=advice.prose)
    app.register_blueprint(site)


def failure(problem: ProblemDetails) -> str:
    return render_template("failure.html", problem=problem)
