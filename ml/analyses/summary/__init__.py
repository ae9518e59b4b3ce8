"""What is in the graph, as plain JSON whose size does not grow with the data."""

lazy import polars as pl

from ml.analyses.summary.results import Statistics
lazy from graph.snapshot.files import Snapshot
lazy from ml.analyses.summary import accounts, activity, contents, topics
lazy from ml.analyses.summary.frames import Frames


def summarize(snapshot: Snapshot, bot_scores: pl.DataFrame) -> Statistics:
    """`bot_scores` has `user_id` and `bot_score`."""
    frames = Frames.of(snapshot)
    return {
        **contents.totals(frames),
        "timeline": activity.timeline(frames),
        "by_hour": activity.by_hour(frames),
        "first_day": activity.first_day(frames),
        **topics.rankings(frames),
        "lifetimes": topics.lifetimes(frames),
        "top_authors": accounts.top_authors(frames),
        "distributions": accounts.distributions(frames),
        "bots": accounts.bots_and_humans(frames, bot_scores),
    }
