"""Public pages on which people lend the Snowflake collector their X token."""

from flask import Flask

from app.web.donation.views import pages


def register(app: Flask) -> None:
    app.register_blueprint(pages)
