"""The REST service: a route for each operation that declares one."""

from flask import Flask

from app.web.calls import PREFIX, reply
from app.web.rest import openapi
from app.web.rest.routing import routes


def register(app: Flask) -> None:
    for route in routes():
        app.add_url_rule(PREFIX + route.path, route.name, route.serve, methods=[route.method])
    app.add_url_rule(f"{PREFIX}/openapi.json", "openapi", lambda: reply(openapi.document()))
