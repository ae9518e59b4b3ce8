"""The shape of a summary. The terms hit, context and stub are those of docs/analyses.md."""

from typing import Any, TypedDict

# Equally long columns by name, one of which says where each row lies, such as `hour`.
type Columns = dict[str, list[int]]


class DateRange(TypedDict):
    first: str | None
    last: str | None
    undated: int


class ActionTotal(TypedDict):
    action: str
    total: int
    share: float | None
    on_hits: int
    on_context: int


class ImpressionTotal(TypedDict):
    total: int
    engaged: int
    rate: float | None


class TieTotal(TypedDict):
    """The ties of one kind that were loaded without their posts, and the pairs of users in them."""

    kind: str
    pairs: int
    weight: float


class Totals(TypedDict):
    """`counts` is by label and edge type; `tweets` and `users` are by how much is known of them."""

    counts: dict[str, int]
    tweets: dict[str, int]
    users: dict[str, int]
    dates: dict[str, DateRange]
    actions: list[ActionTotal]
    ties: list[TieTotal]
    impressions: ImpressionTotal


class Usage(TypedDict):
    """The tweets that have one value, such as a language, and the engagements that these got."""

    name: str | None
    hits: int
    context: int
    engagements: int


class ClientUsage(Usage):
    """Also the `retweets` that were made with a client."""

    retweets: int


class Rankings(TypedDict):
    types: list[Usage]
    languages: list[Usage]
    clients: list[ClientUsage]
    content: list[Usage]
    hashtags: list[Usage]
    links: list[Usage]
    domains: list[Usage]


class Lifetimes(TypedDict):
    """The time from the first to the last tweet of each hashtag or link, as a histogram."""

    count: int
    used_once: int
    median_hours: float | None
    max_hours: float | None
    by_hour: list[int]
    longer: int


class Author(TypedDict):
    id: str
    screen_name: str | None
    hits: int
    context: int
    engagements: int
    impressions: int


class Distribution(TypedDict):
    """A count's histogram: `bins` has `from`, `to` (both included) and `accounts`."""

    accounts: int
    median: float | None
    mean: float | None
    max: int | None
    bins: Columns


class DegreeDistribution(Distribution):
    spikes: list[dict[str, int | float]]


class AccountGroup(TypedDict):
    accounts: int
    labelled: int
    scored: int
    measures: dict[str, Distribution]


class BotsAndHumans(TypedDict):
    """`relations` counts the `follows` and `retweets` from each group to each."""

    basis: str
    threshold: float
    unknown: int
    groups: dict[str, AccountGroup]
    relations: list[dict[str, str | int]]


class Statistics(Totals, Rankings):
    """`timeline` has a `step`, each step's start in `at`, and the same series as `by_hour`.

    Its `left_out` counts the hits and events that lie too far from the rest to be among them.
    """

    timeline: dict[str, Any]
    by_hour: Columns
    first_day: Columns
    lifetimes: dict[str, Lifetimes]
    top_authors: dict[str, list[Author]]
    distributions: dict[str, DegreeDistribution]
    bots: BotsAndHumans | None


class Summary(Statistics):
    """What is in a `slice` of the graph, as of `made_at`. It took `seconds` to make."""

    slice: dict[str, Any]
    made_at: str
    seconds: float
