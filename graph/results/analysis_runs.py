"""An analysis's results on the graph: a node for the run, and parts that carry its id.

Users appear only as the ends of edges, so deleting one leaves nothing of them behind. A run has no
`created_at` while it is written or removed, and readers pass over it then.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypedDict, cast

lazy import polars as pl

from graph.core.errors import NotFound, NotReady, Unavailable
from graph.snapshot.slice import Slice, described, filters_in
lazy from graph.core.db import Database
lazy from graph.state import changelog
lazy from graph.state.jobs import Run

LATEST = "latest"
# Rows in one transaction, and in one reply when all of a run is read.
ROWS, PAGE = 10_000, 100_000
_EACH_ROW = "UNWIND range(0, $row_count - 1) AS i"
# Finding both ends for each pair would take three times as long as creating its edge.
_EACH_PAIR = f"""
    WITH run, COLLECT {{
        UNWIND range(0, size($ids) - 1) AS place OPTIONAL MATCH (u:User {{id: $ids[place]}})
        RETURN u ORDER BY place
    }} AS users
    {_EACH_ROW} WITH run, i, users[$source[i]] AS source, users[$target[i]] AS target
    WHERE source IS NOT NULL AND target IS NOT NULL
"""


class StoredRun(TypedDict):
    """`parameters` are the request that made the run: its slice and its options."""

    id: str
    created_at: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Analysis[Stored: StoredRun]:
    """The runs of `flockgraph analyze NAME`, each a node with this `label`.

    `parts` are Cypher patterns for each `x` that belongs to the run `$run`, edges first.
    """

    name: str
    label: str
    parts: tuple[str, ...]

    def runs(self, db: Database, of: Slice | None = None) -> list[Stored]:
        """The finished runs, or those `of` exactly one slice, newest first, with the summary."""
        query = f"""
            MATCH (r:{self.label}) WHERE r.created_at IS NOT NULL WITH r ORDER BY r.created_at DESC
            RETURN r.id AS id, toString(r.created_at) AS created_at, r.parameters AS parameters,
                r.summary AS summary
        """
        runs = [
            {"id": row["id"], "created_at": row["created_at"]}
            | {"parameters": json.loads(row["parameters"]), **json.loads(row["summary"])}
            for row in db.read(query)
        ]
        if of is not None:
            filters = of.expanded(db).filters()
            runs = [run for run in runs if filters_in(run["parameters"]) == filters]
        return cast(list[Stored], runs)

    def get(self, db: Database, run_id: str, of: Slice | None = None) -> Stored:
        """The finished run with this id; for LATEST, the newest of all or `of` one slice."""
        command = f"flockgraph analyze {self.name}"
        for run in self.runs(db, of if run_id == LATEST else None):
            if run_id in (LATEST, run["id"]):
                return run
        if run_id == LATEST:
            on = f" on {described(vars(of))}" if of is not None and of.filters() else ""
            raise NotReady(f"This analysis has not been run{on} yet; `{command}` does that.")
        raise NotFound(f"There is no run {run_id[:40]!r}; `{command} runs` lists them.")

    def remove(self, db: Database, run_id: str) -> None:
        node = f"MATCH (r:{self.label} {{id: $run}})"
        db.write(f"{node} REMOVE r.created_at", run=run_id)
        for part in self.parts:
            query = f"MATCH {part} WITH x LIMIT {ROWS} DELETE x RETURN count(*)"
            while changelog.locked(db, query, run=run_id) == [ROWS]:
                pass
        db.write(f"{node} DETACH DELETE r", run=run_id)

    def store(
        self, db: Database, job: Run, summary: Mapping[str, Any], writes: dict[str, pl.DataFrame]
    ) -> None:
        """Store the job's run, in place of any with its slice and options. It shows only if whole.

        Each statement of `writes` runs for each row `i` of its frame, with `run` as the run's node.
        Users' ids in the columns `source` and `target` become nodes of those names.
        """
        # An attempt that has lost its job to a later one matches nothing, and so changes nothing.
        match_run = f"MATCH (run:{self.label} {{id: $run, attempt: $attempt}})"
        attempt: dict[str, Any] = {"run": job.id, "attempt": job.attempt}
        if job.attempt > 1:
            self.remove(db, job.id)
        start = f"""
            MERGE (r:{self.label} {{id: $run}})
            SET r.attempt = $attempt, r.parameters = $parameters, r.summary = $summary
        """
        parameters = json.dumps(job.parameters, sort_keys=True)
        db.write(start, parameters=parameters, summary=json.dumps(summary), **attempt)
        try:
            for cypher, rows in writes.items():
                query = f"{match_run} {_EACH_PAIR if 'source' in rows else _EACH_ROW} {cypher}"
                for part in rows.iter_slices(ROWS):
                    job.report("Writing to the graph")
                    changelog.locked(db, query, **_parameters(part), **attempt)
        except Exception:
            with suppress(Unavailable):  # The next run will sweep it up.
                if db.read(f"{match_run} RETURN 1", **attempt):
                    self.remove(db, job.id)
            raise
        finish = f"""
            {match_run} SET run.created_at = datetime.realtime()
            WITH run MATCH (old:{self.label})
            WHERE old.id IN $alike AND old.created_at < run.created_at
                OR old.created_at IS NULL
                    AND NOT EXISTS {{ (:Job {{id: old.id, state: 'running'}}) }}
            RETURN old.id AS id
        """
        for old in changelog.locked(db, finish, alike=self.alike(db, job), **attempt):
            self.remove(db, old)

    def alike(self, db: Database, job: Run) -> list[str]:
        """The ids of the runs with the job's slice and options."""
        rows = db.values(f"MATCH (r:{self.label}) RETURN r.id, r.parameters")
        return [id for id, stored in rows if _key(json.loads(stored)) == _key(job.parameters)]


def _parameters(rows: pl.DataFrame) -> dict[str, Any]:
    """The columns as lists. `source` and `target` become places among the distinct `ids`."""
    shared: dict[str, Any] = {"row_count": rows.height}
    if "source" in rows:
        ids = pl.concat([rows["source"], rows["target"]]).unique().sort()
        rows = rows.with_columns(pl.col("source", "target").cast(pl.Enum(ids)).to_physical())
        shared["ids"] = ids.to_list()
    return rows.to_dict(as_series=False) | shared


def _key(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is not set, since an earlier version's run lacks the filters added since."""
    return {name: value for name, value in parameters.items() if value not in (None, [])}
