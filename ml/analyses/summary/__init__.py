"""What is in the graph, as plain JSON whose size does not grow with the data."""

lazy import polars as pl

from ml.analyses.summary.results import Statistics
lazy from graph.snapshot.files import Snapshot
lazy from ml.analyses.summary import accounts, activity, totals, usage
lazy from ml.analyses.summary.frames import Frames


def summarize(snapshot: Snapshot, bot_scores: pl.DataFrame) -> Statistics:
    """Every statistic of the summary. `bot_scores` has the columns `user_id` and `bot_score`."""
    frames = Frames.of(snapshot)
    return {
        **totals.totals(frames),
        "timeline": activity.timeline(frames),
        "by_hour": activity.by_hour(frames),
        "first_day": activity.first_day(frames),
        **usage.rankings(frames),
        "lifetimes": usage.lifetimes(frames),
        "top_authors": accounts.top_authors(frames),
        "distributions": accounts.distributions(frames),
        "bots": accounts.bots_and_humans(frames, bot_scores),
    }
