"""Say in plain words what moved a score."""

import re
from typing import Any

import numpy as np

from graph.ingest.batch import ACTIONS
from ml.link.model import Effects

REASONS = 5

_OF = {
    "graph": "in the whole graph",
    "tweet": "on this tweet",
    "reader": "by the reader",
    "author": "on the author's tweets",
    "pair": "by the reader on this author's tweets",
    "reverse": "by the author on the reader's tweets",
    "hashtag": "on tweets with these hashtags",
    "link": "on tweets with these links",
    "domain": "on tweets that link to these domains",
    "language": "on tweets in this language",
    "reader_language": "by the reader in this language",
}
_KEY = f"(?P<of>{'|'.join(sorted(_OF, reverse=True))})"
_ACTION = f"({'|'.join(ACTIONS)})"
_WHO = "(reader|author)"
_SPANS = {
    "5m": "5 minutes",
    "10m": "10 minutes",
    "30m": "30 minutes",
    "1h": "hour",
    "3h": "3 hours",
    "6h": "6 hours",
    "1d": "day",
    "7d": "week",
}
_PLURALS = {"like": "likes", "retweet": "retweets", "reply": "replies", "quote": "quotes"}

# The first that matches a feature's whole name describes it; {0} and {1} are its groups.
_PATTERNS = {
    "reader_posts": "tweets posted by the reader",
    "author_posts": "tweets posted by the author",
    "(?:pair|reverse)_posts": "own tweets, where the reader is the author",
    "tweet_posts": "whether the tweet has been posted",
    "hashtag_posts": "earlier tweets with these hashtags",
    "link_posts": "earlier tweets with these links",
    "domain_posts": "earlier tweets that link to these domains",
    "reader_language_posts": "tweets posted by the reader in this language",
    "reader_impressions": "tweets shown to the reader",
    "pair_impressions": "this author's tweets shown to the reader",
    f"{_KEY}_{_ACTION}_count": "earlier {1} {0}",
    f"{_KEY}_{_ACTION}_rate": "{1} per impression {0}",
    f"{_KEY}_{_ACTION}_lift": "{1} per impression {0}, as a multiple of the usual",
    f"{_KEY}_impression_share": "the share of all impressions that were {0}",
    f"{_KEY}_impressions": "impressions {0}",
    f"{_KEY}_engagements": "earlier engagements {0}",
    f"{_KEY}_engagements_per_post": "engagements per post {0}",
    f"{_KEY}_engagements_(.+)": "engagements {0} in the last {1}",
    f"{_KEY}_seconds_since_engagement": "seconds since the last engagement {0}",
    f"{_WHO}_profile_(.+)_count": "the {0}'s {1} count",
    f"{_WHO}_profile_verified": "whether the {0} is verified",
    f"{_WHO}_profile_default_profile_image": "whether the {0} has the default picture",
    f"{_WHO}_follower_ratio": "the {0}'s followers per account followed",
    f"{_WHO}_account_days": "the age of the {0}'s account in days",
    f"{_WHO}_followers_in_graph": "the {0}'s followers in the graph",
    f"{_WHO}_following_in_graph": "accounts that the {0} follows in the graph",
    f"{_WHO}_followers_per_day": "followers gained per day by the {0}",
    f"{_WHO}_following_per_day": "accounts followed per day by the {0}",
    "author_to_reader_following": "accounts that the author follows per one that the reader does",
    f"{_WHO}_follows_(.+)": "whether the {0} follows the {1}",
    "reader_is_author": "whether the reader wrote the tweet",
    "reader_is_answered": "whether the tweet answers or quotes the reader",
    "reader_is_mentioned": "whether the tweet mentions the reader",
    "author_to_reader_followers": "the author's followers per follower of the reader",
    "author_to_reader_account_days": "days by which the author's account is the older one",
    "tweet_public_(.+)_count": "the tweet's public {0} count",
    "tweet_is_(.+)": "whether the tweet is a {0}",
    "tweet_says_(.+)": "whether the tweet says “{0}”",
    "tweet_text_length": "the tweet's length in characters",
    "tweet_(.+)_count": "the tweet's {0} count",
    "tweet_age_(.+)": "the tweet's age in {0}",
    "tweet_created_hour": "the hour (UTC) at which the tweet was posted",
    "hour_of_day": "the hour of the day (UTC)",
    "(hashtag|link)_lives_whole_days": "whether one of the tweet's {0}s has lived whole days",
    "tweet_decayed_engagements_(.+)": "the tweet's recent engagements (halving every {0})",
    "tweet_seconds_since_event_1": "seconds since anything happened to the tweet",
    "tweet_seconds_since_event_(.+)": "seconds that the tweet's last {0} events took",
    "tweet_graph_events_since_event_1": "events elsewhere since anything happened to the tweet",
    "tweet_graph_events_since_event_(.+)": "events in the graph during the tweet's last {0}",
    "tweet_events_in_last_(.+)": "the tweet's part in the graph's last {0} events",
    "overlap_sum": "people shared by this audience and those of the reader's tweets",
    "overlap_max": "the most people shared with the audience of one of the reader's tweets",
    "overlap_tweets": "the reader's tweets that share an audience with this one",
    "overlap_cosine_(sum|mean)": "this audience's likeness to those of the reader's tweets ({0})",
    "overlap_cosine_max": "this audience's likeness to the closest of the reader's tweets",
    "overlap_cosine_recent": "this audience's likeness to those of the reader's latest tweets",
    "overlap_cosine_last": "this audience's likeness to that of the reader's last tweet",
    "peers": "engagers who have engaged with the same tweets as the reader",
    "peer_share": "the share of engagers who have tweets in common with the reader",
    "peer_strength_sum": "how much the engagers have in common with the reader",
    "peer_strength_max": "how much the closest engager has in common with the reader",
    "peer_strength_recent": "how much the latest engagers have in common with the reader",
    "peer_most_shared": "the most tweets that one engager has in common with the reader",
    "peer_best_fraction": "the largest share of an engager's tweets that are the reader's too",
    "peer_ahead_sum": "how often the reader has come after these engagers",
    "peer_ahead_max": "how often the reader has come after one of these engagers",
    "peer_ahead_recent": "how often the reader has come after the latest engagers",
    "peer_seconds_since": "seconds since someone like the reader engaged",
    "peer_best_seconds_since": "seconds since the engager closest to the reader engaged",
    "peer_author_strength": "how much the author has in common with the reader",
    "followed_in_audience": "engagers whom the reader follows",
    "followed_following_author": "accounts followed by the reader that follow the author",
    "history_tweets": "tweets that the reader has lately acted on",
    "history_same_(.+)": "the share of the reader's tweets with the same {0}",
    "history_shared_(.+)": "{0} in common with each of the reader's tweets",
    "history_typical_audience": "how popular the reader's tweets tend to be",
    "history_typical_tweet_age": "how old tweets tend to be when the reader acts on them",
    "created_after_last_read": "seconds by which the tweet is newer than the reader's last",
    "created_after_last_action": "seconds from the reader's last action to this tweet's posting",
    "latest_engagers": "who engaged with the tweet last, and their ties to the reader",
    "latest_tweets": "what the reader acted on last, and its ties to this tweet",
    "text_affinity_mean": "how like the reader's tweets the text is",
    "text_affinity_max": "how like the closest of the reader's tweets the text is",
    "(?:hashed_)?text_[0-9]+": "the tweet's wording",
    "hashed_(.+)_[0-9]+": "the {0}'s hashed attributes",
    "language_is_(.+)": "whether the tweet's language is {0}",
}
# Their values mean nothing to a reader.
_OPAQUE = re.compile("(hashed|latest)_.*|text_[0-9]+")


def describe(feature: str) -> str:
    """A feature's name in plain words, such as "earlier likes on this tweet"."""
    for pattern, words in _PATTERNS.items():
        if match := re.fullmatch(pattern, feature):
            groups = list(match.groups())
            if "of" in match.groupdict():
                groups = [_OF[groups[0]], *(_PLURALS.get(group, group) for group in groups[1:])]
            return words.format(*(_SPANS.get(group, group) for group in groups))
    return feature


def reasons(effects: Effects, actions: tuple[int, ...]) -> list[dict[str, list[dict[str, Any]]]]:
    """For each pair and action, the inputs that moved its log-odds most."""
    words = [describe(name) for name in effects.names]
    by_pair: list[dict[str, list[dict[str, Any]]]] = [{} for _ in effects.values]
    for action, log_odds in zip(actions, effects.log_odds, strict=True):
        for by_action, values, moved in zip(by_pair, effects.values, log_odds, strict=True):
            top = np.argsort(-np.abs(moved), kind="stable")[:REASONS]
            by_action[ACTIONS[action]] = [
                _reason(effects.names[n], words[n], float(values[n]), float(moved[n]))
                for n in top
                if moved[n]
            ]
    return by_pair


def _reason(feature: str, words: str, value: float, log_odds: float) -> dict[str, Any]:
    if np.isnan(value):
        shown = "unknown"
    elif words.startswith("whether"):
        shown = "yes" if value else "no"
    else:
        shown = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    text = f"{'Raised' if log_odds > 0 else 'Lowered'} by {words}"
    return {
        "text": text if _OPAQUE.fullmatch(feature) else f"{text}: {shown}",
        "feature": feature,
        "value": None if np.isnan(value) else value,
        "log_odds": log_odds,
    }
