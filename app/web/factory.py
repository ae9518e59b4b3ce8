from flask import Flask, request

from app.web import errors, headers, metrics, pages, rest, traffic, warming
from app.web.auth import admission, suspension
from app.web.calls import MAX_JSON_BYTES, PREFIX
from app.web.donation import views as donation
from app.web.state import State
from graph.query.guard import suspects


def create_app() -> Flask:
    app = Flask("flockgraph", static_folder=None, root_path=rest.__path__[0])
    app.extensions["flockgraph"] = State()
    app.url_map.merge_slashes = False  # Bluesky's ids start with at://.
    app.config["MAX_CONTENT_LENGTH"] = MAX_JSON_BYTES
    suspects.witness = suspension.witness
    errors.register(app, pages.failure, pages.advice.prose)
    app.after_request(headers.secure)
    app.teardown_request(admission.dismiss)
    rest.register(app)
    pages.register(app)
    app.register_blueprint(donation.pages)

    @app.get("/healthz")
    @app.get(f"{PREFIX}/healthz")
    def healthz() -> dict[str, str]:
        return {"status": "ok"}

    for prefix in ("", PREFIX):
        app.add_url_rule(f"{prefix}/metrics", view_func=metrics.metrics)
    traffic.register(app)

    @app.before_request
    def limit_open_pages() -> None:
        if request.blueprint == "donation" or request.path == "/login":
            admission.admit_stranger()

    warming.start(app)
    return app
