"""Posts of two years, small enough to count by hand. In each, another account is retweeted most."""

from tests.graphs import DAY, batch

LATER = 366 * DAY  # 1 January 2025


def post(id, author, at, text, lang, side):
    known = {"id": id, "author_id": author, "created_at": at, "text": text, "lang": lang}
    return known | {"collected": True, "own_side": side, "own_rank": int(id)}


TWO_YEARS = batch(
    users=[{"id": id, "screen_name": f"user_{id}", "own_seen": id in "ab"} for id in "abcde"],
    tweets=[
        post("1", "a", 0, "Rain in New York #weather", "en", "North"),
        post("2", "a", 100 * DAY, "Training day", "en", "south"),
        post("3", "b", LATER, "Regen in NEW\nYORK #Weather", "de", "north"),
        post("4", "b", LATER + 100 * DAY, "東京の雨 #ai", "ja", "south"),
    ],
    tags=[("1", "weather"), ("3", "Weather"), ("4", "ai")],
    follows=[("c", "a", None), ("e", "a", None), ("d", "b", LATER + 5)],
    engagements=[
        *((user, "1", "retweet", 60) for user in "bce"),
        *((user, "3", "retweet", LATER + 60) for user in "acd"),
        ("d", "2", "like", LATER + 90),
        ("d", "4", "like", None),
    ],
    labels=[("c", "bot"), ("e", "human")],
)
