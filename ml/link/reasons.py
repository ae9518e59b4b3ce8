"""Say in plain words what moved a score."""

import re
from typing import Any

import numpy as np

from graph.core.schema import DAY, HOUR, MINUTE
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
    f"{_WHO}_feature_(.+)": "the {0}'s {1}",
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
    f"{_KEY}_seconds_since_engagement": "the time since the last engagement {0}",
    f"{_WHO}_profile_(.+)_count": "the {0}'s {1} count",
    f"{_WHO}_profile_verified": "whether the {0} is verified",
    f"{_WHO}_profile_default_profile_image": "whether the {0} has the default picture",
    f"{_WHO}_follower_ratio": "the {0}'s followers per account followed",
    f"{_WHO}_account_days": "the age of the {0}'s account",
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
    "author_to_reader_account_days": "the time by which the author's account is the older one",
    "tweet_public_(.+)_count": "the tweet's public {0} count",
    "tweet_is_(.+)": "whether the tweet is a {0}",
    "tweet_says_(.+)": "whether the tweet says “{0}”",
    "tweet_text_length": "the tweet's length in characters",
    "tweet_(.+)_count": "the tweet's {0} count",
    "tweet_age_seconds": "the tweet's age",
    "tweet_age_(.+)": "the tweet's age in {0}",
    "tweet_created_hour": "the hour (UTC) at which the tweet was posted",
    "hour_of_day": "the hour of the day (UTC)",
    "(hashtag|link)_lives_whole_days": "whether one of the tweet's {0}s has lived whole days",
    "tweet_decayed_engagements_(.+)": "the tweet's recent engagements (halving every {0})",
    "tweet_seconds_since_event_1": "the time since anything happened to the tweet",
    "tweet_seconds_since_event_(.+)": "the time that the tweet's last {0} events took",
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
    "peer_seconds_since": "the time since someone like the reader engaged",
    "peer_best_seconds_since": "the time since the engager closest to the reader engaged",
    "peer_author_strength": "how much the author has in common with the reader",
    "followed_in_audience": "engagers whom the reader follows",
    "followed_following_author": "accounts followed by the reader that follow the author",
    "history_tweets": "tweets that the reader has lately acted on",
    "history_same_(.+)": "the share of the reader's tweets with the same {0}",
    "history_shared_(.+)": "{0} in common with each of the reader's tweets",
    "history_typical_audience": "the typical audience of the reader's tweets",
    "history_typical_tweet_age": "how old tweets tend to be when the reader acts on them",
    "created_after_last_read": "the time by which the tweet is newer than the reader's last",
    "created_after_last_action": "the time from the reader's last action to this tweet's posting",
    "latest_engagers": "who engaged with the tweet last, and their ties to the reader",
    "latest_tweets": "what the reader acted on last, and its ties to this tweet",
    "text_affinity_mean": "how like the reader's tweets the text is",
    "text_affinity_max": "how like the closest of the reader's tweets the text is",
    "(?:hashed_)?text_[0-9]+": "the tweet's wording",
    "hashed_(.+)_[0-9]+": "the {0}'s hashed attributes",
    "language_is_(.+)": "whether the tweet's language is {0}",
    "sign_all": "all signs of interest together",
    "sign_active_lately": "the reader's activity in the last minutes",
    "sign_active_today": "the reader's activity in the last day",
    "sign_author_audience": "the reader's past with this author",
    "sign_hashtag_audience": "the reader's past with these hashtags",
    "sign_follower|followed_engagers": "the reader's follows of the author and recent engagers",
    "sign_walk": "the tweets that lead from the audience so far to the reader",
    "likeness": "how much the reader's tweets have in common with this one's audience",
    "sign_comes_(after|before|with)": "how often the reader has come {0} the latest engagers",
    "sign_comes_next": "how often the reader has come right after the last engager",
    "sign_lag_match": "how often the reader has followed these engagers after as long a wait",
    "sign_due": "how well this moment fits the reader's past delays after these engagers",
    "sign_place_match": "how often the reader has come as many places after these engagers",
    "reader_seconds_since_action_1": "the time since the reader's last action",
    "reader_seconds_since_action_(.+)": "the time that the reader's last {0} actions took",
    "reader_graph_events_since_action": "events elsewhere since the reader's last action",
    "reader_seconds_active": "the time that the reader's latest actions span",
    "reader_actions_since_posting": "actions by the reader since the tweet was posted",
    "reader_actions_since_engagement": "actions by the reader since the tweet's last engagement",
    "newer_than_last_read": "the time by which the tweet is newer than the reader's last",
    "habit_pause": "how usual a pause of this length is for the reader",
    "habit_time_of_day": "how often the reader has acted at this time of day",
    "habit_minute_of_.+": "how well the minute fits the reader's rhythm",
    "habit_tweet_age.*": "how usual a tweet of this age is for the reader",
    "habit_place.*": "how usual an audience of this size is for the reader",
    "habit_lull": "how usual a tweet with this pace is for the reader",
    "habit_author": "the share of the reader's tweets with the same author",
    "habit_author_recent": "how lately the reader has engaged with this author",
    "habit_language": "the share of the reader's tweets with the same language",
}
# Their values mean nothing to a reader.
_OPAQUE = re.compile(
    "(hashed|latest|sign)_.*|text_[0-9]+|likeness|followed_engagers|habit_(?!author$|language).*"
    "|(overlap_cosine|peer_strength|peer_ahead)_.*|peer_author_strength"
)
_UNITS = {"year": 365 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1000}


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
    text = f"{'Raised' if log_odds > 0 else 'Lowered'} by {words}"
    return {
        "text": text if _OPAQUE.fullmatch(feature) else f"{text}: {_shown(feature, words, value)}",
        "feature": feature,
        "value": None if np.isnan(value) else value,
        "log_odds": log_odds,
    }


def _shown(feature: str, words: str, value: float) -> str:
    """A feature's value in the units that people use for it."""
    if np.isnan(value):
        return "unknown"
    if words.startswith("whether"):
        return "yes" if value else "no"
    if "_feature_" in feature:
        return f"{value:g}"
    if feature.startswith("history_typical"):  # These are means of logarithms.
        value = float(np.exp(value))
    if feature.endswith("account_days"):
        return _span(value * DAY)
    if words.startswith(("the time", "how old")) or feature == "tweet_age_seconds":
        return _span(value * 1000)
    if words.startswith("the hour"):
        return f"{int(value):02}:{int(value % 1 * 60):02}"
    if words.startswith(("the share", "the largest share")):
        return f"{value:.0%}" if value >= 0.1 else f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _span(millis: float) -> str:
    """A time in the largest unit of which it has at least two, such as "90 minutes"."""
    for unit, length in _UNITS.items():
        if abs(millis) >= 2 * length:
            return f"{millis / length:.0f} {unit}s"
    return "under 2 seconds"
