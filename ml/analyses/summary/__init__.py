"""What is in the graph, as plain JSON whose size does not grow with the data."""

from concurrent.futures import ThreadPoolExecutor

lazy import polars as pl

from graph.snapshot.slice import WHOLE, Cut
from ml.analyses.summary.results import Statistics
lazy from graph.snapshot.files import Snapshot
lazy from ml.analyses.summary import accounts, activity, totals, usage
lazy from ml.analyses.summary.frames import Frames


def summarize(snapshot: Snapshot, bot_scores: pl.DataFrame, cut: Cut = WHOLE) -> Statistics:
    """Every statistic of the summary. `bot_scores` has `user_id`, ascending, and `bot_score`."""
    frames = Frames.of(snapshot, cut)
    # NumPy and Polars let go of the interpreter's lock, so the passes over all events run beside.
    with ThreadPoolExecutor(1) as pool:
        over_time = pool.submit(activity.over_time, frames)
        return {
            **totals.totals(frames),
            "first_day": activity.first_day(frames),
            **usage.rankings(frames),
            "lifetimes": usage.lifetimes(frames),
            "top_authors": accounts.top_authors(frames),
            "distributions": accounts.distributions(frames),
            "bots": accounts.bots_and_humans(frames, bot_scores),
            "timeline": over_time.result()[0],
            "by_hour": over_time.result()[1],
        }
