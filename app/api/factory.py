import pkgutil
from importlib import import_module

from flask import Flask

from app import api, donation, pages
from app.api import errors, headers, openapi
from app.api.routing import PREFIX, ROUTES, reply
from app.api.state import State


def create_app() -> Flask:
    app = Flask("flockgraph", static_folder=None, root_path=api.__path__[0])
    app.extensions["flockgraph"] = State()
    app.url_map.merge_slashes = False  # Bluesky's ids start with at://.
    errors.register(app, pages.failure)
    app.after_request(headers.secure)
    for module in pkgutil.iter_modules(api.__path__):
        import_module(f"app.api.{module.name}")
    for route in ROUTES:
        app.add_url_rule(
            PREFIX + route.path, route.view.__name__, route.serve, methods=[route.method]
        )
    app.add_url_rule(f"{PREFIX}/openapi.json", "openapi", lambda: reply(openapi.document()))
    pages.register(app)
    donation.register(app)

    @app.get("/healthz")
    @app.get(f"{PREFIX}/healthz")
    def healthz() -> dict[str, str]:
        return {"status": "ok"}

    return app
