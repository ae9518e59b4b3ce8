from flask import Response

from app.api.jobs import Job, accepted
from app.api.routing import route
from app.tokens import Role
from workers.network_requests import NetworkAnalysis


@route("POST", "/networks", Role.writer, body=NetworkAnalysis, replies={202: Job})
def analyze_network(body: NetworkAnalysis) -> Response:
    """Start PageRank and Leiden on a network between users, to be written back to them."""
    return accepted("analyze-network", body.model_dump())
