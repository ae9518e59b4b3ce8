"""What keeps the wait for a score short on a large graph."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from graph.state import jobs
from graph.state.store import Store
from ml.node.neighbourhood import Nodes
from ml.node.scaling import Scaling
from workers.schedule import _node_scoring


@given(arrays(np.float32, (2, 3, 9), elements=st.sampled_from([0, 0, 0, 1, 2])))
def test_narrowed_rows_keep_every_link_and_no_other_node(counts):
    rows = Nodes(np.zeros((3, 1)), dict(zip("ab", map(csr_array, counts), strict=True)), 9)
    used = counts.any(axis=(0, 1))
    assert rows.linked.tolist() == np.flatnonzero(used).tolist()
    narrow = [links.toarray() for links in rows.narrowed().links.values()]
    np.testing.assert_array_equal(narrow, counts[..., used])


def test_scaled_inputs_need_no_copy_for_a_sparse_product():
    values = np.array([[1, np.nan, 3], [2, 5, 1], [4, 6, 0]], np.float32)
    assert Scaling.fitted(values, [0, 1, 2]).transform(values).flags.c_contiguous


@pytest.mark.parametrize(("seconds", "due"), [(1, False), (20, True)])
def test_no_pause_follows_a_long_scoring(db, tmp_path, seconds, due):
    with jobs.here(db, "score-bots", {}) as run:
        pass
    began = "MATCH (j:Job {id: $id}) SET j.created_at = datetime() - duration({seconds: $seconds})"
    db.write(began, id=run.id, seconds=seconds)
    active = {"task": "bots", "id": "model"}
    assert bool(list(_node_scoring(db, Store(str(tmp_path)), active, []))) == due
