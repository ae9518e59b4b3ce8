"""Say in plain words what moved a score."""

import re
from typing import Any

import numpy as np

from graph.core.schema import DAY
from graph.ingest.batch import ACTIONS
from ml.core.wording import PLURALS, number_words, share_words, span_words, time_of_day
from ml.link.audience.shortlist import EACH
from ml.link.audience.walks import HISTORY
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
    "domain": "on tweets that link to these sites",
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

# The first that matches a feature's whole name describes it; {0} and {1} are its groups.
_PATTERNS = {
    f"{_WHO}_feature_(.+)": "the {0}'s {1}",
    "reader_posts": "tweets posted by the reader",
    "author_posts": "tweets posted by the author",
    "(?:pair|reverse)_posts": "own tweets, where the reader is the author",
    "tweet_posts": "whether the tweet has been posted",
    "hashtag_posts": "earlier tweets with these hashtags",
    "link_posts": "earlier tweets with these links",
    "domain_posts": "earlier tweets that link to these sites",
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
    f"{_WHO}_profile_followers_count": "the {0}'s followers",
    f"{_WHO}_profile_following_count": "accounts that the {0} follows",
    f"{_WHO}_profile_statuses_count": "tweets that the {0} has ever posted",
    f"{_WHO}_profile_favourites_count": "likes that the {0} has ever given",
    f"{_WHO}_profile_listed_count": "lists that the {0} is on",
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
    "author_to_reader_account_days": "when the reader joined, compared with the author",
    "tweet_public_(.+)_count": "the tweet's public {0} count",
    "tweet_is_(.+)": "whether the tweet is a {0}",
    "tweet_says_(.+)": "whether the tweet says “{0}”",
    "tweet_text_length": "the tweet's length in characters",
    "tweet_token_count": "the tweet's length in word pieces",
    "tweet_media_count": "pictures and videos in the tweet",
    "tweet_(.+)_count": "{0}s in the tweet",
    "tweet_age_seconds": "the tweet's age",
    "tweet_age_(.+)": "the tweet's age in {0}",
    "tweet_created_hour": "the hour (UTC) at which the tweet was posted",
    "hour_of_day": "the hour of the day (UTC)",
    "(hashtag|link)_lives_whole_days": "whether one of its {0}s returns at the same time of day",
    "tweet_decayed_engagements_(.+)": "engagements on this tweet in roughly the last {0}",
    "tweet_seconds_since_event_1": "the time since the tweet was posted or last engaged with",
    "tweet_seconds_since_event_(.+)": "how long the tweet's last {0} engagements took",
    "tweet_graph_events_since_event_1": "actions by anyone since the last one on this tweet",
    "tweet_graph_events_since_event_(.+)": "actions by anyone during the last {0} on this tweet",
    "tweet_events_in_last_(.+)": "actions on this tweet among the last {0} by anyone",
    "overlap_sum": "engagements by this tweet's engagers on the reader's past tweets",
    "overlap_max": "the most engagers shared with one of the reader's past tweets",
    "overlap_tweets": "the reader's past tweets that share an engager with this one",
    "overlap_cosine_sum": "engagers shared with the reader's past tweets, for their size",
    "overlap_cosine_mean": "the share of engagers in common with the reader's average past tweet",
    "overlap_cosine_max": "the share of engagers in common with the reader's closest past tweet",
    "overlap_cosine_recent": "engagers shared with the reader's latest tweets",
    "overlap_cosine_last": "the share of engagers in common with the reader's last tweet",
    "peers": "engagers who have engaged with the same tweets as the reader",
    "peer_share": "the share of engagers who have tweets in common with the reader",
    "peer_strength_sum": "past tweets that the reader has in common with the engagers",
    "peer_strength_max": "past tweets that the reader has in common with the closest engager",
    "peer_strength_recent": "past tweets that the reader has in common with the latest engagers",
    "peer_most_shared": "the most tweets that one engager has in common with the reader",
    "peer_best_fraction": "the largest share of an engager's tweets that are the reader's too",
    "peer_ahead_sum": "how often the reader engaged after these engagers on past tweets",
    "peer_ahead_max": "how often the reader engaged after one of these engagers on past tweets",
    "peer_ahead_recent": "how often the reader engaged after the latest engagers on past tweets",
    "peer_seconds_since": "the time since someone who shares tweets with the reader engaged",
    "peer_best_seconds_since": "the time since the engager closest to the reader engaged",
    "peer_author_strength": "past tweets that the reader has in common with the author",
    "followed_in_audience": "engagers whom the reader follows",
    "followed_following_author": "accounts followed by the reader that follow the author",
    "history_tweets": "tweets that the reader has lately acted on",
    "(?:history_same|habit)_(author|language)": "the share of the reader's tweets with this {0}",
    "history_shared_hashtags": "hashtags in common with the reader's average past tweet",
    "history_shared_domains": "linked sites in common with the reader's average past tweet",
    "history_typical_audience": "the usual number of engagers on the reader's past tweets",
    "history_typical_tweet_age": "how old tweets tend to be when the reader acts on them",
    "(?:created_after|newer_than)_last_read": (
        "when it was posted, compared with the reader's last tweet"
    ),
    "created_after_last_action": "when it was posted, compared with the reader's last action",
    "latest_engagers": "who engaged with the tweet last, and their ties to the reader",
    "latest_tweets": "what the reader acted on last, and its ties to this tweet",
    "text_affinity_mean": "the similarity of its wording to the reader's average past tweet",
    "text_affinity_max": "the similarity of its wording to the reader's closest past tweet",
    "(?:hashed_)?text_[0-9]+": "the tweet's wording",
    "hashed_tweet_[0-9]+": "the tweet's type, language, hour and attachments",
    "hashed_(.+)_[0-9]+": "the {0}'s profile",
    "language_is_(.+)": "whether the tweet's language is {0}",
    "sign_all_rank": "the reader's recent activity and ties to the author and engagers",
    "sign_active_lately_rank": "the reader's activity in the last 10 minutes or so",
    "sign_active_today_rank": "the reader's activity in the last day or so",
    "sign_author_audience_rank": "the reader's past engagements with this author",
    "sign_hashtag_audience_rank": "the reader's past engagements with these hashtags",
    "sign_follower_rank": "how many of the author and latest engagers the reader follows",
    "sign_walk_rank": "past tweets that the reader has in common with the author and engagers",
    "sign_comes_(after|before)_rank": "how often the reader engaged shortly {0} these engagers",
    "sign_comes_with_rank": "how often the reader engaged in the same minute as these engagers",
    "sign_comes_next_rank": "how often the reader was the very next after the last engager",
    "sign_lag_match_rank": "how often the reader engaged about this long after these engagers",
    "sign_due_rank": "how often the reader engaged just this long after these engagers",
    "sign_place_match_rank": "how often the reader engaged this many turns after these engagers",
    "likeness_share": "the share of the reader's past tweets that involve the author or an engager",
    "followed_engagers": "recent engagers whom the reader follows",
    "reader_seconds_since_action_1": "the time since the reader's last action",
    "reader_seconds_since_action_(.+)": "how long the reader's last {0} actions took",
    "reader_graph_events_since_action": "actions by anyone since the reader's last one",
    "reader_seconds_active": f"how long the reader's last {HISTORY} actions or fewer took",
    "reader_actions_since_posting": "actions by the reader since the tweet was posted",
    "reader_actions_since_engagement": "actions by the reader since the tweet's last engagement",
    "habit_pause": "the share of the reader's pauses that were about as long as this one",
    "habit_time_of_day": "past actions by the reader at about this time of day",
    "habit_minute_of_hour": "past actions by the reader at about this minute of the hour",
    "habit_minute_of_ten": "the share of the reader's actions that fit a 10-minute timer due now",
    "habit_tweet_age": "the share of the reader's actions on tweets of about this age",
    "habit_place": "the share of the reader's actions on tweets with about this many engagers",
    "habit_lull": "the share of the reader's actions on tweets that had been this quiet",
    "habit_tweet_age_ratio": "the tweet's age, as a multiple of the reader's usual",
    "habit_place_ratio": "the tweet's engagers so far, as a multiple of the reader's usual",
    "habit_author_recent": "engagements by the reader with this author in roughly the last hour",
}
# Weighted sums and codes, whose values mean nothing to a reader.
_OPAQUE = re.compile(
    "(hashed|latest|peer_strength|peer_ahead)_.*|text_[0-9]+|followed_engagers"
    "|overlap_cosine_(sum|recent)|peer_author_strength"
)
# Means of logarithms.
_LOGARITHMIC = re.compile("history_typical_.*|habit_.*_ratio")


def describe(feature: str) -> str:
    """A feature's name in plain words, such as "earlier likes on this tweet"."""
    for pattern, words in _PATTERNS.items():
        if match := re.fullmatch(pattern, feature):
            groups = list(match.groups())
            if "of" in match.groupdict():
                groups = [_OF[groups[0]], *(PLURALS.get(group, group) for group in groups[1:])]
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
    """A feature's value in the units that people use for it, which its words tell."""
    if np.isnan(value):
        if words.startswith("the time since"):
            return "there was none"
        return "there were too few" if "_since_" in feature else "unknown"
    if words.startswith("whether"):
        return "yes" if value else "no"
    if "_feature_" in feature:
        return f"{value:g}"
    if feature.endswith("_rank"):
        return f"number {value + 1:.0f} among all accounts" if value < EACH else "little or none"
    if _LOGARITHMIC.fullmatch(feature):
        value = float(np.exp(value))
    millis = abs(value) * (DAY if feature.endswith("account_days") else 1000)
    if words.startswith("when"):
        return f"{span_words(millis)} {'earlier' if value < 0 else 'later'}"
    if words.startswith(("the time", "the age", "how long", "how old")) or "age_seconds" in feature:
        return span_words(millis)
    if words.startswith("the hour"):
        return time_of_day(value)
    if words.startswith(("the share", "the largest share", "the similarity")):
        return share_words(value)
    return number_words(value)
