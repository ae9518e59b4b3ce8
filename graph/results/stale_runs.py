"""Find and remove the analyses' runs that rest on what is about to leave the graph."""

from graph.core.db import Database
from graph.core.lookups import collect
from graph.results import anomalies, communities, coordination


def about(db: Database, users: list[str]) -> list[str]:
    """The ids of the coordination, anomaly and network runs that list any of these users."""
    query = """
        UNWIND $keys AS id MATCH (:User {id: id})
            -[e:COORDINATED_WITH|MEMBER_OF|RANKED_IN|IN_COMMUNITY]-()
        RETURN collect(DISTINCT e.run)
    """
    has_runs = db.value("RETURN EXISTS { (:CoordinationRun|AnomalyRun|NetworkRun) }")
    return sorted(set(collect(db, query, users))) if has_runs else []


def remove(db: Database, runs: list[str]) -> None:
    for run in runs:
        coordination.discard(db, run)
        anomalies.discard(db, run)
        communities.RUNS.remove(db, run)
