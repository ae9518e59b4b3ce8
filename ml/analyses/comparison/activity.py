"""Compare two slices' volume, their terms, and the attention that each account got."""

from typing import Literal, TypedDict

import numpy as np
import polars as pl

from graph.ingest.batch import ACTIONS
from graph.query.browse import cards
from graph.query.browse.timeline import Timeline, main_timeline
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut, Filters
from graph.text.terms import PostTerms, sample

# Terms are compared in a sample of this many posts of each side.
MAX_POSTS = 50_000

type Measure = Literal["engagements", "public counts", "posts"]


class DistinctiveTerm(TypedDict):
    """The share of each side's posts that have the term."""

    term: str
    a: float
    b: float


class Side(TypedDict):
    """One slice's volume, and the terms and hashtags that set it apart from the other."""

    filters: Filters
    counts: dict[str, int]
    timeline: Timeline
    terms: list[DistinctiveTerm]
    hashtags: list[DistinctiveTerm]


class Mover(TypedDict):
    """An account's share of each side's attention."""

    user: cards.UserCard
    a: float
    b: float


class Comparison(TypedDict):
    """`measure` is what attention is counted in. The `shared` posts and accounts are in both."""

    a: Side
    b: Side
    shared: dict[str, int]
    measure: Measure
    rose: list[Mover]
    fell: list[Mover]


def compare(snapshot: Snapshot, filters: list[Filters], cuts: list[Cut], limit: int) -> Comparison:
    """Compare the two slices with these `filters` and `cuts`. Each list has up to `limit` rows."""
    content, nobody = snapshot.arrays.content, len(snapshot.user_ids)
    posts = [np.flatnonzero(cut.posts(snapshot)) for cut in cuts]
    engagements = cards.engagements(snapshot, pl.lit(True))
    events = [cut.apply(engagements, users=["src"], tweets=["dst"]) for cut in cuts]
    accounts = [
        np.setdiff1d(np.append(content.author[tweets], acts["src"]), nobody)
        for tweets, acts in zip(posts, events, strict=True)
    ]
    sampled = [sample(tweets, MAX_POSTS) for tweets in posts]
    terms = _contrast(PostTerms.of(snapshot, np.concatenate(sampled)), len(sampled[0]), limit)
    tagged = PostTerms.of_entities(snapshot, np.concatenate(posts), "hashtag")
    hashtags = _contrast(tagged, len(posts[0]), limit)

    def side(n: int) -> Side:
        times = {action: events[n].filter(action=action)["at"].to_numpy() for action in ACTIONS}
        times = {"post": content.created_at[posts[n]]} | times
        counts = {f"{name}s".replace("ys", "ies"): len(at) for name, at in times.items()}
        counts |= {"accounts": len(accounts[n]), "authors": cards.author_count(snapshot, posts[n])}
        return {
            "filters": filters[n],
            "counts": counts,
            "timeline": main_timeline(times),
            "terms": terms[n],
            "hashtags": hashtags[n],
        }

    measure, shares = _attention(snapshot, posts, events)

    def movers(change: np.ndarray) -> list[Mover]:
        users = np.argsort(-change, kind="stable")[: min(limit, np.sum(change > 0))]
        rows = zip(cards.users(snapshot, users), shares[:, users].T.tolist(), strict=True)
        return [{"user": card, "a": a, "b": b} for card, (a, b) in rows]

    return {
        "a": side(0),
        "b": side(1),
        "shared": {
            "posts": len(np.intersect1d(posts[0], posts[1])),
            "accounts": len(np.intersect1d(accounts[0], accounts[1])),
        },
        "measure": measure,
        "rose": movers(shares[1] - shares[0]),
        "fell": movers(shares[0] - shares[1]),
    }


def _contrast(terms: PostTerms, size_of_a: int, limit: int) -> list[list[DistinctiveTerm]]:
    """The distinctive terms of the first `size_of_a` posts, and those of the others."""
    sides = np.split(np.arange(terms.matrix.shape[0]), [size_of_a])
    a, b = (terms.counts(side) / max(len(side), 1) for side in sides)
    table = pl.DataFrame({"term": terms.names, "a": a, "b": b})
    chosen = (
        pl.Series("term", terms.distinctive(side, limit, corrected=True), pl.String)
        for side in sides
    )
    tables = (names.to_frame().join(table, "term", maintain_order="left") for names in chosen)
    return [[DistinctiveTerm(term=t, a=a, b=b) for t, a, b in rows.rows()] for rows in tables]


def _attention(
    snapshot: Snapshot, posts: list[np.ndarray], events: list[pl.DataFrame]
) -> tuple[Measure, np.ndarray]:
    """The best measure that both sides have enough of, and the users' shares [2, users] of it."""
    counts = pl.sum_horizontal(cards.public_count("Tweet", f"{a}_count") for a in ACTIONS)
    public = snapshot.tables.nodes["Tweet"].select(counts).to_series().to_numpy()
    author = snapshot.arrays.content.author
    size = len(snapshot.user_ids) + 1
    measures: dict[Measure, list[np.ndarray]] = {
        "engagements": [np.bincount(author[acts["dst"]], minlength=size) for acts in events],
        "public counts": [np.bincount(author[tweets], public[tweets], size) for tweets in posts],
        "posts": [np.bincount(author[tweets], minlength=size) for tweets in posts],
    }
    # A scraper's file has a few replies among its posts, which would make a poor measure.
    least = np.array([max(len(tweets) / 2, 1) for tweets in posts])
    for measure, tallies in measures.items():  # noqa: B007
        totals = (received := np.stack(tallies)[:, :-1]).sum(axis=1)
        if (totals >= least).all():
            break
    return measure, received / totals.clip(1)[:, None]
