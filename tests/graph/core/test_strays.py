"""A mistyped date sets no default time, and a collection that resumes does."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.schema import DAY, UNDATED
from graph.core.strays import count_per_day, first_stray_day
from ml.core.plan import Plan
from ml.link.splits import split
from ml.node.profiles import newest_time
from tests import graphs
from tests.graphs import ms, put, snapshot_of
from tests.support import SHARED, needs_shared

TODAY = 20_000
WEEK = dict.fromkeys(range(18_000, 18_007), 500)
YEAR = 365 * graphs.DAY


@pytest.mark.parametrize(
    ("events_per_day", "first"),
    [
        ({}, TODAY + 1),
        ({18_000: 1, 18_730: 1}, TODAY + 1),
        ({18_000: 4, 18_730: 1}, 18_730),
        (WEEK | {18_020: 1}, TODAY + 1),
        (WEEK | {18_365: 2, 18_368: 1, 19_000: 1}, 18_365),
        (WEEK | {18_730: 1, 30_000: 5000}, 18_730),
        (WEEK | {17_000: 1}, TODAY + 1),
        (WEEK | {18_730: 11}, TODAY + 1),
        (WEEK | {18_365: 11, 18_730: 1}, 18_730),
        (WEEK | dict.fromkeys(range(18_730, 18_740), 3), TODAY + 1),
        (dict.fromkeys(range(15_000, 19_000, 60), 1), TODAY + 1),
    ],
)
def test_strays_are_few_events_after_an_unusual_silence(events_per_day, first):
    assert first_stray_day(events_per_day, TODAY) == first


@given(st.lists(st.lists(st.integers(0, 9 * DAY) | st.just(UNDATED))), st.integers(0, 9 * DAY))
def test_counting_by_search_agrees_with_counting_each(lists, until):
    expected = Counter(at // DAY for times in lists for at in times if 0 <= at < until)
    ascending = (np.sort(np.array(times, np.int64)) for times in lists)
    assert count_per_day(*ascending, until=until) == expected


@needs_shared
def test_real_sets_have_no_strays():
    folders = list((SHARED / "data").glob("*/graph"))
    assert folders
    for folder in folders:
        days = Counter()
        for table in (pl.scan_csv(path, infer_schema=False) for path in folder.iterdir()):
            for times in table.select(pl.col("^(created_)?at$").str.head(10)).collect():
                own = times.drop_nulls().str.to_date().cast(pl.Int64).value_counts()
                days.update(dict(own.rows()))
        assert first_stray_day(days, TODAY) == TODAY + 1, folder


def test_a_mistyped_year_moves_no_default_until_the_collection_resumes(db):
    put(db, engagements=[(f"u{n}", f"t{n % 7}", "like", n) for n in range(200)])
    before = split(snapshot_of(db), Plan()).summary
    put(db, engagements=[("typo", "t1", "like", 2 * YEAR)])
    snapshot = snapshot_of(db)
    assert snapshot.present() == ms(199) + 1
    assert newest_time(snapshot) == ms(199)
    assert split(snapshot, Plan()).summary == before

    put(db, engagements=[(f"u{n}", "later", "like", YEAR + n) for n in range(20)])
    assert snapshot_of(db).present() == ms(YEAR + 19) + 1
