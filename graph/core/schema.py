"""The shape of the social graph, shared by the writer and the snapshot."""

# The unique property of each label.
KEYS = {
    "User": "id",
    "Tweet": "id",
    "Hashtag": "tag",
    "Link": "url",
    "Handle": "handle",
    "Wording": "id",
}
# Before the id of a tweet that stands in for an original that is known only from its retweets.
STAND_IN = "stand-in:"

ACTION_EDGES = {
    "like": "LIKED",
    "retweet": "RETWEETED",
    "reply": "REPLIED",
    "quote": "QUOTED",
    "shown": "SHOWN",
}
# Edges that have a time, and the ids of the platform's records that made them.
TIMED_EDGES = ("FOLLOWS", *ACTION_EDGES.values())

# The labels of each edge type's start and end nodes. A pair has at most one edge of each.
ENDS = {
    "POSTED": ("User", "Tweet"),
    "FOLLOWS": ("User", "User"),
    **dict.fromkeys(ACTION_EDGES.values(), ("User", "Tweet")),
    "REPLY_TO": ("Tweet", "Tweet"),
    "QUOTE_OF": ("Tweet", "Tweet"),
    "TAGGED": ("Tweet", "Hashtag"),
    "LINKS_TO": ("Tweet", "Link"),
    "MENTIONS": ("Tweet", "User"),
    "NAMES": ("Tweet", "Handle"),
    "HAD_HANDLE": ("User", "Handle"),
}

# Handles and wordings only serve to resolve mentions and reposts, and are not counted or pulled.
SOCIAL_LABELS = ("User", "Tweet", "Hashtag", "Link")
SOCIAL_EDGES = tuple(name for name, ends in ENDS.items() if "Handle" not in ends)
# TIED runs between users, who may have one such edge for each kind and time.
COUNTED_EDGES = (*SOCIAL_EDGES, "TIED")

# An edge type's one extra property, and the small integer for each value in arrays and frames.
FLAGS: dict[str, tuple[str, dict[bool | str, int]]] = {
    "FOLLOWS": ("standing", {True: 1}),
    "SHOWN": ("outcome", {"known": 1, "unknown": -1}),
}

# A tweet's properties for its forecast, by the column of a forecast that each holds.
FORECAST_PROPERTIES = {
    action + end: f"{action}_forecast{end}"
    for action in ("like", "retweet", "reply", "quote")
    for end in ("", "_low", "_high")
} | {"at": "forecast_at", "model": "forecast_model"}

# An account without a label counts as a bot from this `bot_score` on.
BOT_THRESHOLD = 0.5

# In epoch milliseconds, an unknown time: older than any other, with room to subtract from.
UNDATED = -(2**62)
MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000


def class_properties(task: str) -> tuple[str, str, str, str]:
    """A node's properties for its likeliest class, its probability, all of them, and the model."""
    return (
        f"classified_{task}",
        f"confidence_in_{task}",
        f"probabilities_of_{task}",
        f"classifier_of_{task}",
    )


def millis(value: str) -> str:
    """Cypher for a stored datetime as epoch milliseconds; null for anything else."""
    return f"CASE WHEN {value} IS :: ZONED DATETIME THEN {value}.epochMillis END"


def moment(value: str) -> str:
    """Cypher for epoch milliseconds, or null, as a UTC datetime."""
    return f"CASE WHEN {value} IS NOT NULL THEN datetime({{epochMillis: {value}}}) END"


def flag_of(edge_type: str, edge: str) -> str:
    """Cypher for the FLAGS code of the relationship variable `edge`; 0 if it has none."""
    if edge_type not in FLAGS:
        return "0"
    name, codes = FLAGS[edge_type]
    cases = " ".join(f"WHEN {value!r} THEN {code}" for value, code in codes.items())
    return f"CASE {edge}.{name} {cases} ELSE 0 END"
