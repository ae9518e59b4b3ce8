"""The five signs. Each gives an account a value from 0 to 1, or NaN with too few observations."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import pdtrc

from graph.core.schema import DAY, UNDATED
from graph.ingest.fields import HISTORY
from graph.snapshot.files import Snapshot
from graph.snapshot.part import Part
from graph.snapshot.slice import WHOLE, Cut
from ml.analyses.anomalies.timing import timing
from ml.analyses.spikes import SPIKE, SPIKE_BIN, spikes

# An account shows a sign from this value on.
THRESHOLD = 0.5
# A crowd at one count or date stands out only against this many accounts.
MIN_ACCOUNTS = 100
MIN_POSTS = 5
# The days to either side of a creation date that say how many accounts are usual.
NEIGHBOURING_DAYS = 14
# Anyone can register a client under any name, so it is those that people post from that are listed.
_BY_HAND = (
    r"(?i)^(web$|txt$|sms$|mobile web|(twitter|x) (for |web|lite|media studio|ads)|tweet ?button"
    r"|tweetdeck|x pro|tweetbot|twitterrific|tweetie|echofon|ubersocial|übersocial|ubertwitter"
    r"|tweetcaster|plume|fenix|talon|janetter|twicca|seesmic|hootsuite for|twidroyd|tweetlogix"
    r"|flamingo|instagram|ios$|(photos|camera|safari) on ios|keitai web|bluesky)"
)


class Sign(NamedTuple):
    """For each user, a value from 0 to 1 or NaN, and the number of observations behind it."""

    value: np.ndarray
    observations: np.ndarray


def measure(snapshot: Snapshot, cut: Cut = WHOLE) -> dict[str, Sign]:
    """The five signs by name, each with arrays [users], for the accounts that act in the slice.

    Only the slice's acts count, but a profile stands out against those of the whole graph.
    """
    times, actors = timing(snapshot, cut), Part(snapshot, cut).actors
    signs = {
        "following_spike": _following_spike(snapshot),
        "clockwork": Sign(times.clockwork[:-1], times.gaps[:-1]),
        "no_sleep": Sign(times.no_sleep[:-1], times.active_hours[:-1]),
        "automation": _automation(snapshot, cut),
        "creation_burst": _creation_burst(snapshot.arrays.user_created_at[:-1]),
    }
    return {
        name: Sign(np.where(actors, sign.value, np.nan), sign.observations)
        for name, sign in signs.items()
    }


def _relative_sign(known: np.ndarray, values: np.ndarray) -> Sign:
    """A sign from the `values` of the accounts in the mask `known`; all NaN if they are too few."""
    value = np.full(len(known), np.nan)
    if len(values) >= MIN_ACCOUNTS:
        value[known] = values
    return Sign(value, known * len(values))


def _following_spike(snapshot: Snapshot) -> Sign:
    """In a spike of the newest following counts, the share of its accounts that are surplus."""
    profiles = snapshot.arrays.profiles
    seen = np.diff(profiles.start[:-1]) > 0
    following = np.full(len(seen), np.nan)
    column = HISTORY["User"].index("following_count")
    following[seen] = profiles.values[profiles.start[1:-1][seen] - 1, column]
    known = ~np.isnan(following)
    # Accounts pile up on both sides of a round limit, so bins twice as wide straddle those too.
    grids = (following[known], (following[known] + SPIKE_BIN) / 2)
    return _relative_sign(known, np.maximum(*map(_surplus, grids)))


def _surplus(counts: np.ndarray) -> np.ndarray:
    spike_bins, bins = spikes(counts), pl.Series(counts // SPIKE_BIN).cast(pl.Int64)
    share = 1 - spike_bins["expected"] / spike_bins["accounts"]
    return bins.replace_strict(
        spike_bins["bin"], share, default=0.0, return_dtype=pl.Float64
    ).to_numpy()


def _creation_burst(created: np.ndarray) -> Sign:
    """On a day with far more new accounts than those around it, the share that are surplus."""
    known = created != UNDATED
    if not known.any():
        return _relative_sign(known, np.empty(0))
    days, place, count = np.unique(created[known] // DAY, return_inverse=True, return_counts=True)
    calendar = np.full(days[-1] - days[0] + 1 + 2 * NEIGHBOURING_DAYS, np.nan)
    calendar[NEIGHBOURING_DAYS:-NEIGHBOURING_DAYS] = 0
    calendar[days - days[0] + NEIGHBOURING_DAYS] = count
    around = sliding_window_view(calendar, 2 * NEIGHBOURING_DAYS + 1)[days - days[0]]
    # The median, so that a burst of several days does not hide itself.
    usual = np.maximum(np.nanmedian(around, axis=1), 1)
    burst = (count > SPIKE * usual) & (pdtrc(count - 1, usual) * len(days) < 0.01)
    return _relative_sign(known, np.where(burst, 1 - usual / count, 0)[place])


def _automation(snapshot: Snapshot, cut: Cut) -> Sign:
    """The share of an account's posts and retweets that no app for posting by hand has sent."""
    uses = cut.apply(snapshot.clients(), users=["user"], tweets=["tweet"])
    size = len(snapshot.user_ids)
    user = uses["user"].to_numpy()
    automated = ~uses["client"].str.strip_chars().str.contains(_BY_HAND).to_numpy()
    posts = np.bincount(user, minlength=size)
    share = np.bincount(user, automated, size) / np.maximum(posts, 1)
    return Sign(np.where(posts >= MIN_POSTS, share, np.nan), posts)
