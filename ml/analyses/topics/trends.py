"""The commonest words, phrases, hashtags, links and domains of some posts, over time."""

from typing import TypedDict

import numpy as np

from graph.query.browse.cards import author_count
from graph.query.browse.timeline import Timeline, main_timeline
from graph.snapshot.arrays import Index
from graph.snapshot.files import Snapshot
from graph.text.terms import PostTerms, sample

MAX_TIMELINES = 20


class Term(TypedDict):
    """That many `accounts` used the term in that many `posts`."""

    term: str
    posts: int
    accounts: int


class Trends(TypedDict):
    """A page of the `total` terms in the `counted` ones of the slice's `posts`, commonest first.

    The `timeline` counts posts by term, for the first twenty that are listed.
    """

    posts: int
    counted: int
    total: int
    terms: list[Term]
    timeline: Timeline


def trends(
    snapshot: Snapshot, tweets: np.ndarray, kind: str, page: slice, max_posts: int
) -> Trends:
    """Count one `kind` of term in `tweets`; words and phrases in a sample of `max_posts`."""
    if kind in ("word", "phrase"):
        counted = sample(tweets, max_posts)
        terms = PostTerms.of(snapshot, counted)
        is_wanted = terms.names.str.contains(" ").to_numpy() == (kind == "phrase")
    else:
        counted, is_wanted = tweets, np.True_
        terms = PostTerms.of_entities(snapshot, tweets, kind)
    counts = terms.counts(np.arange(len(counted))) * is_wanted
    total = int(np.count_nonzero(counts))
    listed = np.argsort(-counts, kind="stable")[:total][page]
    uses, content = terms.matrix[:, listed].tocsc(), snapshot.arrays.content
    columns = Index.packed(uses.indptr, counted[uses.indices])
    posts = {name: columns.of(column) for column, name in enumerate(terms.names[listed])}
    times = {name: content.created_at[posts[name]] for name in list(posts)[:MAX_TIMELINES]}
    return {
        "posts": len(tweets),
        "counted": len(counted),
        "total": total,
        "terms": [
            Term(term=name, posts=len(rows), accounts=author_count(snapshot, rows))
            for name, rows in posts.items()
        ],
        "timeline": main_timeline(times),
    }
