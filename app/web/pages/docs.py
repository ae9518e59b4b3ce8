"""The API page: Swagger UI on the OpenAPI document, with its files from a Python package."""

from importlib.metadata import distribution

from flask import send_file
from werkzeug import Response

from app.web.calls import PREFIX
from app.web.pages.site import Values, page, site


@page("/docs", "docs.html")
def docs() -> Values:
    return {"prefix": PREFIX}


@site.get("/static/<any('swagger-ui-bundle.js', 'swagger-ui.css'):name>")
def swagger_ui(name: str) -> Response:
    return send_file(
        str(distribution("flask-swagger-ui").locate_file(f"flask_swagger_ui/dist/{name}"))
    )
