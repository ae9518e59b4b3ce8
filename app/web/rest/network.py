from flask import Response

from app.tokens import Role
from app.web.rest.jobs import Job, accepted
from app.web.rest.routing import route
from workers.operations.network_requests import NetworkAnalysis


@route("POST", "/networks", Role.writer, body=NetworkAnalysis, replies={202: Job})
def analyze_network(body: NetworkAnalysis) -> Response:
    """Start PageRank and Leiden on a network between users, to be written back to them."""
    return accepted("analyze-network", body.model_dump())
