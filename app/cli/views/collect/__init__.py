"""The views of `collect`, by platform."""

from app.cli.views.collect import bluesky, status, x  # noqa: F401
