"""The rankings of `analyze anomalies` on the graph, one for each slice."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field
lazy import polars as pl

from graph.results.analysis_runs import LATEST, PAGE, Analysis, StoredRun
from graph.snapshot.slice import Filters, Slice, filters_in
lazy from graph.core.db import Database
lazy from graph.query.handles import id_of
lazy from graph.state.jobs import Run


class SignValue(TypedDict):
    value: Annotated[
        float | None, Field(description="From 0 to 1; null with too few observations.")
    ]
    observations: int


class RankedAccount(TypedDict):
    rank: int
    user_id: str
    screen_name: str | None
    score: float
    signs: dict[str, SignValue]


class SignVerdict(TypedDict):
    """Whether a sign counts towards the score, and how it does on the labelled accounts."""

    ranks: bool
    verdict: Literal["passed", "failed", "untested"]
    why: str
    measured: int
    shown: int
    labelled: dict[str, int | float] | None


class AnomalySummary(TypedDict):
    """`assessed` accounts have some sign measured, and `flagged` ones a score above 0."""

    assessed: int
    flagged: int
    signs: dict[str, SignVerdict]


class AnomalyRun(StoredRun, AnomalySummary):
    pass


class AnomalyRanking(AnomalySummary):
    run: str
    created_at: str
    slice: Filters
    accounts: list[RankedAccount]


TASK = "analyze-anomalies"
_RUNS = Analysis[AnomalyRun](
    "anomalies", "AnomalyRun", ("()-[x:RANKED_IN {run: $run}]->() WHERE x.rank > 0",)
)
runs, get_run, discard = _RUNS.runs, _RUNS.get, _RUNS.remove
_RANKED = """
    MATCH (u)-[e:RANKED_IN]->() USING INDEX e:RANKED_IN(run, rank)
    WHERE e.run = $run AND $after < e.rank <= $last
"""
_ACCOUNT = "RETURN u.id AS user_id, u.screen_name AS screen_name, properties(e) AS edge"


def write_ranking(db: Database, job: Run, accounts: pl.DataFrame, summary: AnomalySummary) -> None:
    """Store `accounts`, highest score first. Each column but `user_id` becomes an edge property."""
    accounts = accounts.with_row_index("rank", 1)
    properties = ", ".join(f"{name}: ${name}[i]" for name in accounts.columns if name != "user_id")
    ranked = f"""
        MATCH (u:User {{id: $user_id[i]}})
        CREATE (u)-[:RANKED_IN {{run: $run, {properties}}}]->(run)
    """
    _RUNS.store(db, job, summary, {ranked: accounts})


def ranking(
    db: Database, limit: int = 50, offset: int = 0, of: Slice | None = None
) -> AnomalyRanking:
    """A slice's verdict on each sign, and a page of its accounts, highest score first."""
    run = _RUNS.get(db, LATEST, of or Slice())
    query = f"{_RANKED} {_ACCOUNT} ORDER BY e.rank"
    rows = db.read(query, run=run["id"], after=offset, last=offset + limit)
    return AnomalyRanking(
        run=run["id"],
        created_at=run["created_at"],
        slice=filters_in(run["parameters"]),
        assessed=run["assessed"],
        flagged=run["flagged"],
        signs=run["signs"],
        accounts=[_account(row, run) for row in rows],
    )


def all_accounts(db: Database, run_id: str = LATEST) -> pl.DataFrame:
    """The whole of a ranking, with a column for each value and each count."""
    run = _RUNS.get(db, run_id)
    schema = {"e.rank": int, "u.id": str, "u.screen_name": str, "e.score": float}
    for name in run["signs"]:
        schema |= {f"e.{name}": float, f"e.{name}_observations": int}
    query = f"{_RANKED} WITH u, e ORDER BY e.rank RETURN collect([{', '.join(schema)}])"
    pages = (
        db.value(query, run=run["id"], after=after, last=after + PAGE)
        for after in range(0, run["assessed"] + 1, PAGE)
    )
    accounts = pl.concat(pl.DataFrame(rows, schema, orient="row") for rows in pages)
    return accounts.rename(lambda name: "user_id" if name == "u.id" else name[2:])


def account(db: Database, user_id: str, of: Slice | None = None) -> RankedAccount | None:
    """A user's place in a slice's ranking; None if there is none, or they are not in it."""
    query = f"""
        MATCH (u:User {{id: $user}}) WITH u SKIP 0
        MATCH (u)-[e:RANKED_IN]->() WHERE e.run + '' = $run {_ACCOUNT}
    """
    user_id = id_of(db, user_id)
    for run in _RUNS.runs(db, of or Slice())[:1]:
        for row in db.read(query, user=user_id, run=run["id"]):
            return _account(row, run)
    return None


def _account(row: dict[str, Any], run: AnomalyRun) -> RankedAccount:
    edge = row["edge"]
    return RankedAccount(
        rank=edge["rank"],
        user_id=row["user_id"],
        screen_name=row["screen_name"],
        score=edge["score"],
        signs={
            name: {"value": edge.get(name), "observations": edge[f"{name}_observations"]}
            for name in run["signs"]
        },
    )
