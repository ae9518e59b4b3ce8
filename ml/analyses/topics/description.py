"""Describe a run's topics from the posts that are in the graph now."""

from typing import TypedDict

import numpy as np

from graph.query.browse import cards
from graph.query.browse.timeline import Timeline, main_timeline
from graph.results.topics import NO_TOPIC, TopicRun
from graph.snapshot.files import Snapshot
from graph.text.terms import PostTerms, sample
from ml.analyses.coordination.texts import without_copies

# Terms and typical posts are taken from this many posts of each topic. Counts are of all.
SAMPLE, TERMS = 1_500, 10


class Topic(TypedDict):
    """`accounts` wrote its `posts`, and the graph holds that many `retweets` of them."""

    number: int
    terms: list[str]
    posts: int
    accounts: int
    retweets: int
    typical: list[cards.TweetCard]


class Topics(TypedDict):
    """The `timeline` counts posts under their topic's number. `unassigned` posts fit no topic."""

    run: TopicRun
    topics: list[Topic]
    unassigned: int
    timeline: Timeline


def describe(snapshot: Snapshot, run: TopicRun, topics: np.ndarray, typical: int) -> Topics:
    """Describe the run's `topics` [tweets], as `graph.results.topics.topics_of` gives them."""
    numbers = [int(number) for number in np.unique(topics[topics > NO_TOPIC])]
    members = {number: np.flatnonzero(topics == number) for number in (NO_TOPIC, *numbers)}
    tweets = np.concatenate([sample(posts, SAMPLE) for posts in members.values()])
    tweets = without_copies(snapshot.tables.nodes["Tweet"]["text"], tweets)
    terms, content = PostTerms.of(snapshot, tweets), snapshot.arrays.content
    retweeted = topics[snapshot.tables.edges["RETWEETED"]["dst"].to_numpy()]
    examples = {n: tweets[terms.typical(topics[tweets] == n, typical)] for n in numbers}
    shown = np.concatenate([tweets[:0], *examples.values()])
    card_of = dict(zip(shown, cards.tweets(snapshot, shown), strict=True))

    def topic(number: int) -> Topic:
        return {
            "number": number,
            "terms": terms.distinctive(topics[tweets] == number, TERMS),
            "posts": len(members[number]),
            "accounts": cards.author_count(snapshot, members[number]),
            "retweets": int(np.sum(retweeted == number)),
            "typical": [card_of[tweet] for tweet in examples[number]],
        }

    times = {str(number): content.created_at[members[number]] for number in numbers}
    return {
        "run": run,
        "topics": [topic(number) for number in numbers],
        "unassigned": len(members[NO_TOPIC]),
        "timeline": main_timeline(times),
    }
