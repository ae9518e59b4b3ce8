"""A slice's findings, with only what the rules for sharing let out."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import polars as pl

from graph.query import provenance
from graph.query.browse import cards
from graph.query.export.privacy import Privacy
from graph.results import communities, coordination, topics
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Slice, described, filters_in
from ml.analyses.communities.layout import layout
from ml.analyses.topics.description import describe
from workers.export.methods import versions
from workers.operations.analyze import network, summary
from workers.operations.core import Context

# The rows of a ranking, the communities and groups that are listed, and the size of the drawing.
RANKED, LISTED, NODES, EDGES = 10, 20, 5000, 10_000

type Record = dict[str, Any]


class Findings(TypedDict):
    """Each analysis has its `run` and its `rows`, or is null if none has finished on the slice.

    With a `privacy` option, the slice, names, words, texts and times are left out.
    """

    made_at: str
    slice: str | None
    privacy: str | None
    summary: Record
    topics: Record | None
    communities: Record | None
    coordination: Record | None
    sources: list[provenance.SourceFacts]
    versions: dict[str, str]


def newest_runs(context: Context, request: Slice) -> dict[str, Any]:
    """For each analysis, its newest run on exactly this slice, or None."""
    runs: dict[str, list[Any]] = {
        "topics": topics.runs(context.store),
        "communities": communities.RUNS.runs(context.db),
        "coordination": coordination.runs(context.db),
    }
    return {
        name: next((run for run in own if filters_in(run["parameters"]) == request.filters()), None)
        for name, own in runs.items()
    }


def gather(context: Context, request: Slice, privacy: Privacy) -> Findings:
    snapshot, runs = context.snapshot(latest=True), newest_runs(context, request)
    made = summary.make(context, request, snapshot, provenance.bot_scores(context.db))
    shown = _Shown(context, snapshot, privacy)
    return {
        "made_at": made["made_at"],
        "slice": None if privacy and request.filters() else described(request.filters()),
        "privacy": privacy.option if privacy else None,
        "summary": shown.summary(made),
        "topics": runs["topics"] and shown.topics(runs["topics"]),
        "communities": runs["communities"] and shown.communities(runs["communities"]),
        "coordination": runs["coordination"] and shown.coordination(runs["coordination"]),
        "sources": [] if privacy else provenance.sources(context.db),
        "versions": versions(context.db),
    }


class _Shown:
    """Makes each part of the findings. A field is shown only if it is named here."""

    def __init__(self, context: Context, snapshot: Snapshot, privacy: Privacy) -> None:
        self.context, self.snapshot, self.privacy = context, snapshot, privacy

    def summary(self, made: Any) -> Record:
        counts = ("counts", "tweets", "users", "actions", "ties", "impressions")
        authors = [
            {
                "account": self._account(one["id"], one["screen_name"]),
                "engagements": one["engagements"],
            }
            for one in made["top_authors"]["by_engagements"][:RANKED]
        ]
        rankings = {name: made[name][:RANKED] for name in ("hashtags", "domains")}
        fields = self._fields(made | rankings, counts, ("dates", "timeline", *rankings))
        return {"dates": {}, **fields, "authors": authors}

    def topics(self, run: Any) -> Record:
        numbers = topics.topics_of(self.context.store, run, self.snapshot)
        rows = [
            self._fields(one, ("number", "posts", "accounts", "retweets"), ("terms",))
            | {"typical": self._posts(one["typical"])}
            for one in describe(self.snapshot, run, numbers, 2)["topics"]
        ]
        return {"run": _without_slice(run), "rows": rows}

    def communities(self, run: Any) -> Record:
        counts = (
            "community",
            "users",
            "posts",
            "retweets",
            "bots",
            "assessed",
            "inside",
            "outside",
        )
        rows = [
            self._fields(one, counts, ("name", "terms", "hashtags", "domains"))
            | {"members": self._accounts(one["top"])}
            | {
                "typical": self._posts(
                    cards.by_id(self.snapshot, "Tweet", one["tweet_ids"][:2]).values()
                )
            }
            for one in communities.communities(self.context.db, run["id"], LISTED)
        ]
        users, ties = network.users_and_ties(self.context, run, NODES)
        edges = ties[:EDGES, ["src", "dst"]].to_numpy()
        x, y = layout(users.height, edges, users["community"].to_numpy()).T
        nodes = users.select("community", "pagerank", x=x, y=y).to_dicts()
        return {"run": _without_slice(run), "rows": rows, "nodes": nodes, "edges": edges.tolist()}

    def coordination(self, run: Any) -> Record:
        rows = [
            self._fields(one, ("number", "size", "edges", "weight", "kinds"))
            | {"members": self._accounts(one["members"])}
            for one in coordination.groups(self.context.db, run["id"], LISTED)
        ]
        return {"run": _without_slice(run), "rows": rows}

    def _fields(self, record: Any, counts: Iterable[str], words: Iterable[str] = ()) -> Record:
        return {name: record[name] for name in (*counts, *(() if self.privacy else words))}

    def _account(self, id: str, screen_name: str | None) -> str:
        return f"@{screen_name}" if screen_name and not self.privacy else self._id(id)

    def _accounts(self, users: Iterable[Mapping[str, Any]]) -> list[str]:
        return [self._account(user["user_id"], user["screen_name"]) for user in users]

    def _posts(self, tweets: Iterable[Any]) -> list[Record]:
        return [{"id": self._id(t["id"])} | self._fields(t, (), ("text",)) for t in tweets]

    def _id(self, id: str) -> str:
        return self.privacy.ids(pl.Series([id])).item()


def _without_slice(run: Record) -> Record:
    """A run's counts and options. Its slice may hold words, ids and times."""
    options = {k: v for k, v in run["parameters"].items() if k not in Slice.model_fields}
    return run | {"parameters": options}
