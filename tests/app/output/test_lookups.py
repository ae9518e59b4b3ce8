"""What someone who holds the real data can join a pseudonymized export on."""

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.ingest.batch import TIME, Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.query.export.anonymity import K, anonymous
from graph.query.export.privacy import Privacy, is_trait
from tests.app.output.support import KEY, export
from tests.support import empty

PRIVACY = Privacy(pseudonymize=True, key=KEY)
COLUMNS = {
    "followers_count": (pl.Int64, st.integers(0, 2**63 - 1)),
    "feature_x": (pl.Float64, st.floats()),
    "verified": (pl.Boolean, st.booleans()),
    "lang": (pl.String, st.sampled_from(["en", "fr", "ja"])),
    "created_at": (TIME, st.integers(0, 2**41)),
    "observed_at": (TIME, st.integers(0, 2**41)),
}


def rarest(frame):
    """How many rows share the rarest combination of values. No single column is rarer."""
    return frame.group_by(pl.all()).len()["len"].min()


def traits(frame, label):
    return frame.select(name for name in frame.columns if is_trait(name, label))


@given(st.lists(st.tuples(*(st.none() | values for _, values in COLUMNS.values())), max_size=60))
def test_no_row_stands_out(rows):
    frame = pl.DataFrame(rows, {name: dtype for name, (dtype, _) in COLUMNS.items()}, orient="row")
    shown = anonymous(frame)
    assert (shown.schema, shown.height) == (frame.schema, frame.height)
    assert rarest(shown) >= K if len(rows) >= K else not shown.count().sum_horizontal().item()
    assert (shown["verified"] == frame["verified"]).all()
    assert (shown["created_at"] <= frame["created_at"]).all()
    assert (shown["observed_at"] >= frame["observed_at"]).all()


@pytest.fixture(scope="module")
def crowd(server):
    empty(server)
    tables = simulate(300, 400, 1500, impressions=False)
    write(server, Batch({name: tables[name] for name in ("users", "tweets", "engagements")}))
    return server


@pytest.mark.parametrize(
    ("table", "label", "count"),
    [("users", "User", "followers_count"), ("tweets", "Tweet", None)],
)
def test_traits_are_shared_by_five_and_still_informative(crowd, tmp_path, table, label, count):
    real = export(crowd, tmp_path / "t.parquet", table=table)
    shown = export(crowd, tmp_path / "t.parquet", table=table, pseudonymize=True)
    assert rarest(traits(real, label)) < K or not count
    assert rarest(traits(shown, label)) >= K
    assert not {"history", "field_times"} & {*shown.columns}
    assert shown["id"].is_sorted()
    if count:
        both = real.with_columns(PRIVACY.ids(real["id"])).join(shown, "id")
        assert both.select(pl.corr(count, f"{count}_right", method="spearman")).item() > 0.7


def test_a_network_shares_its_traits_and_splits_no_cohort(crowd, tmp_path):
    users = export(crowd, tmp_path / "u.parquet", table="users", pseudonymize=True)
    graph = export(crowd, tmp_path / "n.gexf", network="retweet", pseudonymize=True)
    counts = nx.get_node_attributes(graph, "followers_count")
    nodes = pl.DataFrame(list(counts.items()), ["id", "drawn"], orient="row")
    assert 20 < len(nodes) < len(users)
    assert rarest(nodes.select("drawn")) >= K
    assert nodes["drawn"].n_unique() > 1
    cohorts = nodes.join(users, "id").group_by(traits(users, "User").columns)
    # Only to fill a group of five is a cohort ever divided.
    assert (cohorts.agg(pl.col("drawn").n_unique())["drawn"] == 1).mean() > 0.7


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ({"table": "tweets"}, "created_at"),
        ({"table": "engagements"}, "at"),
        ({"query": "MATCH (t:Tweet) RETURN t"}, "t.created_at"),
        ({"query": "MATCH ()-[r:LIKED]->() RETURN r"}, "r.at"),
    ],
)
def test_times_move_by_one_secret_offset(crowd, tmp_path, options, column):
    real, shown = (
        export(crowd, tmp_path / "t.parquet", pseudonymize=on, **options)[column].dt.epoch("ms")
        for on in (False, True)
    )
    assert (shown.sort() - real.sort()).drop_nulls().unique().to_list() == [PRIVACY.offset]
    assert 0 > PRIVACY.offset != Privacy(pseudonymize=True, key=KEY[::-1]).offset


def test_a_query_shows_no_traits_and_not_their_order(crowd, tmp_path):
    query = "MATCH (u:User) RETURN u ORDER BY u.followers_count"
    rows = export(crowd, tmp_path / "q.parquet", query=query, pseudonymize=True)
    assert rows.columns == ["u.id"]
    assert rows["u.id"].is_sorted()
    query = "MATCH p = (:User)-[:POSTED]->() RETURN p"
    graph = export(crowd, tmp_path / "q.graphml", query=query, pseudonymize=True)
    shown = {(node["kind"], name) for _, node in graph.nodes(data=True) for name in node}
    assert ("Tweet", "created_at") in shown
    assert not any(is_trait(name, label) for label, name in shown)
