import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from graph.snapshot.files import Snapshot
from graph.snapshot.tables import Tables, locate
from ml.link.lookup import find

key = st.text("ab\0é🙂", max_size=3)


@given(st.sets(key), st.lists(key | st.none()))
def test_ids_are_found_at_their_sorted_place(keys, wanted):
    stored = pl.Series("key", list(keys), pl.String).sort()
    snapshot = Snapshot(None, Tables({"User": stored.to_frame()}, {}), None)
    expected = [stored.to_list().index(k) if k in keys else len(keys) for k in wanted]
    assert find(snapshot, "User", wanted).tolist() == expected
    assert locate(stored, pl.Series(wanted, dtype=pl.String)).tolist() == expected
