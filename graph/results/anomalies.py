"""The ranking of `analyze anomalies` on the graph. Each run takes the place of the last."""

from typing import Any

lazy import polars as pl

from graph.core.db import Database
from graph.results.analysis_runs import LATEST, PAGE, Analysis
from graph.state.jobs import Run
lazy from graph.query.handles import id_of

TASK = "analyze-anomalies"
_RUNS = Analysis("anomalies", "AnomalyRun", ("()-[x:RANKED_IN {run: $run}]->() WHERE x.rank > 0",))
_RANKED = """
    MATCH (u)-[e:RANKED_IN]->() USING INDEX e:RANKED_IN(run, rank)
    WHERE e.run = $run AND $after < e.rank <= $last
"""
_ACCOUNT = "RETURN u.id AS user_id, u.screen_name AS screen_name, properties(e) AS found"


def write_ranking(db: Database, job: Run, accounts: pl.DataFrame, summary: dict[str, Any]) -> None:
    """`accounts` are in order, and each column beside `user_id` becomes a property."""
    accounts = accounts.with_row_index("rank", 1)
    properties = ", ".join(f"{name}: ${name}[i]" for name in accounts.columns if name != "user_id")
    ranked = f"""
        MATCH (u:User {{id: $user_id[i]}})
        CREATE (u)-[:RANKED_IN {{run: $run, {properties}}}]->(run)
    """
    with _RUNS.writing(db, job, summary) as write:
        write(ranked, accounts)


def ranking(db: Database, limit: int = 50, offset: int = 0) -> dict[str, Any]:
    """The newest run's verdict on each sign, and a page of its accounts, highest score first."""
    run = _RUNS.get(db, LATEST)
    query = f"{_RANKED} {_ACCOUNT} ORDER BY e.rank"
    rows = db.read(query, run=run["id"], after=offset, last=offset + limit)
    described = {key: run[key] for key in ("created_at", "assessed", "flagged", "signs")}
    return {"run": run["id"], **described, "accounts": [_account(row, run) for row in rows]}


def all_accounts(db: Database) -> pl.DataFrame:
    """The whole of the newest ranking, with a column for each value and each count."""
    run = _RUNS.get(db, LATEST)
    schema = {"e.rank": int, "u.id": str, "u.screen_name": str, "e.score": float}
    for name in run["signs"]:
        schema |= {f"e.{name}": float, f"e.{name}_observations": int}
    query = f"{_RANKED} WITH u, e ORDER BY e.rank RETURN collect([{', '.join(schema)}]) AS rows"
    pages = (
        db.read(query, run=run["id"], after=after, last=after + PAGE)[0]["rows"]
        for after in range(0, run["assessed"] + 1, PAGE)
    )
    found = pl.concat(pl.DataFrame(rows, schema, orient="row") for rows in pages)
    return found.rename(lambda name: "user_id" if name == "u.id" else name[2:])


def account(db: Database, user_id: str) -> dict[str, Any] | None:
    """A user's place in the newest ranking; None if there is none, or they are not in it."""
    query = f"""
        MATCH (u:User {{id: $user}}) WITH u SKIP 0
        MATCH (u)-[e:RANKED_IN]->() WHERE e.run + '' = $run {_ACCOUNT}
    """
    user_id = id_of(db, user_id)
    for run in _RUNS.runs(db)[:1]:
        for row in db.read(query, user=user_id, run=run["id"]):
            return _account(row, run)
    return None


def _account(row: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    found = row.pop("found")
    signs = {
        name: {"value": found.get(name), "observations": found[f"{name}_observations"]}
        for name in run["signs"]
    }
    return {"rank": found["rank"], **row, "score": found["score"], "signs": signs}
