"""What sets each community apart: its terms, hashtags, domains, posts, activity and ties."""

import json

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array

from graph.core.schema import UNDATED
from graph.query.browse.timeline import timeline
from graph.results.communities import WORDS
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from graph.snapshot.user_graph import Network, shares
from graph.text.stop_words import is_vague
from graph.text.terms import PostTerms, keyness, without_repeats

# Only the largest communities are described in words, each from its most shared posts.
DESCRIBED, SAMPLE = 100, 2000
TERMS, TYPICAL = 12, 5
# The log-likelihood ratio that chance would exceed once in twenty times, were the weights counts.
MIN_KEYNESS = 3.84
# A word surely names a subject if this share of its uses is as a hashtag.
TAGGED_SHARE = 0.1
# What multiplies the rank of such a word, and of a vague one.
SUBJECT, VAGUE = 3, 0.1


def profiles(snapshot: Snapshot, cut: Cut, network: Network, users: pl.DataFrame) -> pl.DataFrame:
    """A row for each community, in order of number. `users` is the frame of `measure`."""
    members = pl.DataFrame(
        {"user": network.users.astype(np.int32), "community": users["community"]}
    )
    acts = shares(snapshot, cut).join(members, on="user")
    is_retweet = pl.col("is_retweet")
    described = acts.filter(pl.col("community") < DESCRIBED)
    parts = (
        acts.group_by("community").agg(posts=(~is_retweet).sum(), retweets=is_retweet.sum()),
        _ties(network, users["community"]),
        _timelines(described.filter(pl.col("at") != UNDATED)),
        _contents(snapshot, described),
    )
    rows = users.group_by("community").agg(pl.sum("pagerank"), users=pl.len())
    for part in parts:
        rows = rows.join(part, on="community", how="left")
    return rows.with_columns(pl.col("posts", "retweets").fill_null(0)).sort("community")


def _ties(network: Network, community: pl.Series) -> pl.DataFrame:
    """Each community's weight `inside` and `outside`, and its `ties`, heaviest first."""
    src, dst = (community.gather(network.edges[end]) for end in ("src", "dst"))
    edges = network.edges.select("weight", community=src, other=dst)
    weight, is_across = pl.col("weight"), pl.col("community") != pl.col("other")
    backwards = edges.filter(is_across).select("weight", community="other", other="community")
    pairs = pl.concat([edges, backwards]).group_by("community", "other").agg(weight.sum())
    return (
        pairs.sort(-weight, "other")
        .group_by("community")
        .agg(
            inside=weight.filter(~is_across).sum(),
            outside=weight.filter(is_across).sum(),
            ties=pl.struct(weight, community="other").filter(is_across),
        )
    )


def _timelines(acts: pl.DataFrame) -> pl.DataFrame:
    """Each community's posts and retweets over time, as the JSON of a `Timeline`."""
    rows = []
    for (community,), own in acts.group_by("community"):
        posts, retweets = (own.filter(is_retweet=flag)["at"].to_numpy() for flag in (False, True))
        rows.append((community, json.dumps(timeline({"post": posts, "retweet": retweets}))))
    return pl.DataFrame(rows, {"community": int, "timeline": str}, orient="row")


def _contents(snapshot: Snapshot, acts: pl.DataFrame) -> pl.DataFrame:
    """Each community's `terms`, `hashtags` and `domains`, and its typical posts' `tweet_ids`."""
    schema = {"community": pl.Int64} | dict.fromkeys(WORDS, pl.List(pl.String))
    if acts.is_empty():
        return pl.DataFrame(schema=schema)
    sample = (
        acts.group_by("community", "tweet")
        .agg(shares=pl.len(), is_own=~pl.col("is_retweet").all())
        .sort("shares", pl.col("tweet").hash(), "community", descending=True)
        .filter(pl.int_range(pl.len()).over("community") < SAMPLE)
    )
    tweets, post = np.unique(sample["tweet"].to_numpy(), return_inverse=True)
    terms = PostTerms.of(snapshot, tweets)
    lengths = np.diff(terms.matrix.indptr)
    # Copies of a text count as shares of the first.
    post = np.where(lengths > 0, terms.original, np.arange(len(tweets)))[post]
    shape = (DESCRIBED, len(tweets))
    places = (sample["community"].to_numpy(), post)
    shared = csr_array((sample["shares"].to_numpy().astype(float), places), shape)
    # A post belongs to the community that shared it most; of several, to its author's.
    owner = (shared + csr_array((sample["is_own"].to_numpy() / 1e6, places), shape)).argmax(axis=0)
    items = {"terms": terms} | {
        f"{kind}s": PostTerms.of_entities(snapshot, tweets, kind) for kind in ("hashtag", "domain")
    }
    # Posts of which nothing is known would make every item look rare among the others.
    is_known = np.any([np.diff(one.matrix.indptr) for one in items.values()], axis=0)
    # A post weighs as often as a community shared it, times that community's part of its shares.
    weights = shared.power(2) @ diags_array(is_known / shared.sum(axis=0).clip(1))
    all_weights, boosts, rows = (
        weights.sum(axis=0),
        {"terms": _boosts(terms, items["hashtags"])},
        [],
    )
    for number in np.unique(places[0]):
        own = weights[number].toarray()
        row = {
            kind: _distinctive(one, own, all_weights - own, owner == number, boosts.get(kind, 1))
            for kind, one in items.items()
        }
        matches = terms.matrix @ terms.names.is_in(row["terms"]).to_numpy()
        # A typical post is much shared here and little elsewhere, has the terms, and is not curt.
        fit = np.sqrt(own * (1 + matches)) * lengths.clip(0.1, 8)
        best = np.argsort(-fit, kind="stable")[: min(TYPICAL, np.count_nonzero(own))]
        rows.append((number, *row.values(), snapshot.tweet_ids[tweets[best]].to_list()))
    return pl.DataFrame(rows, schema, orient="row")


def _boosts(terms: PostTerms, hashtags: PostTerms) -> np.ndarray:
    """[terms]: factors that put the names of subjects first and vague words last."""
    posts = np.arange(terms.matrix.shape[0])
    tagged = terms.names.replace_strict(hashtags.names, hashtags.counts(posts), default=0)
    is_subject = np.minimum(tagged.to_numpy() / terms.counts(posts) / TAGGED_SHARE, 1)
    boosts = 1 + (SUBJECT - 1) * is_subject
    return np.where(is_vague(terms.names) & (is_subject < 1), VAGUE, boosts)


def _distinctive(
    posts: PostTerms,
    own: np.ndarray,
    others: np.ndarray,
    belongs: np.ndarray,
    boosts: np.ndarray | float,
) -> list[str]:
    """The terms of the `posts` that weigh most in their `own` weights [posts].

    They are set against the `others`' weights, and ranked with their `boosts` [terms]. Each is in
    two posts with a weight, and in one of the mask `belongs`.
    """
    names, matrix, counts = posts.names, posts.matrix, posts.counts(own > 0)
    items = np.flatnonzero((counts > 1) & (posts.counts(belongs & (own > 0)) > 0))
    # Rounding could put an item's weight above that of all posts.
    inside, outside = (np.minimum((w @ matrix)[items], w.sum()) for w in (own, others.clip(0)))
    scores = keyness(inside, own.sum(), outside, others.clip(0).sum())
    best = np.argsort(-scores * np.broadcast_to(boosts, len(names))[items], kind="stable")
    best = items[best[scores[best] > MIN_KEYNESS][: 4 * TERMS]]
    return without_repeats(dict(zip(names[best], counts[best], strict=True)))[:TERMS]
