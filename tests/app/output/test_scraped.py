"""Reposts, ties and own columns in analyses, models' inputs and exports."""

import zipfile

import polars as pl
import pytest

from graph.ingest.batch import Batch
from graph.ingest.load import load
from graph.ingest.writer import write
from graph.snapshot.network_request import NetworkRequest
from graph.snapshot.slice import Cut
from ml.analyses.anomalies.signs import measure
from ml.analyses.coordination.actions import actions_of
from ml.analyses.summary.frames import Frames
from ml.analyses.summary.totals import totals
from ml.analyses.summary.usage import rankings
from ml.node import behaviour
from ml.node.as_of import as_of
from tests.app.output.support import export
from tests.graphs import dump, ms, put, snapshot_of, when
from tests.support import empty


def test_reposts_count_as_retweets_and_for_their_client_but_not_as_posts(db):
    texts = [f"Message number {n} for all of our followers" for n in range(6)]
    put(db, reposts=[(u, n, None, "script", "@ann", t) for u in "12" for n, t in enumerate(texts)])
    snapshot = snapshot_of(db)
    assert measure(snapshot)["automation"].value[:2].tolist() == [1, 1]
    assert actions_of(snapshot, "retweet", Cut())["item"].n_unique() == 6
    assert actions_of(snapshot, "text", Cut()).is_empty()
    frames = Frames.of(snapshot)
    assert totals(frames)["tweets"] == {"hits": 0, "context": 0, "stubs": 6}
    assert [(row["name"], row["retweets"]) for row in rankings(frames)["clients"]] == [
        ("script", 12)
    ]


def test_ties_count_in_networks_the_summary_and_the_inputs_of_models(db):
    put(
        db,
        tweets=[("p", "b"), {"id": "t", "author_id": "a", "created_at": 1, "reply_to_id": "p"}],
        ties=[("a", "b", "reply", 3.0, 5), ("b", "c", "reply", 2.0, 50), ("a", "c", "quote", 0.5)],
    )
    snapshot = snapshot_of(db)

    def edges(**request):
        return NetworkRequest(**request).build(db, snapshot).edges["src", "dst", "weight"].rows()

    assert edges(network="reply") == [(0, 1, 4), (1, 2, 2)]
    assert edges(network="reply", until=when(9).isoformat()) == [(0, 1, 4)]
    assert edges(network="quote") == [(0, 1, 0.5)]
    assert totals(Frames.of(snapshot))["ties"] == [
        {"kind": "quote", "pairs": 1, "weight": 0.5},
        {"kind": "reply", "pairs": 2, "weight": 5},
    ]
    assert behaviour.column(snapshot, "graph_replies_to")[:3].tolist() == [4, 2, 0]
    earlier = as_of(snapshot, ms(9), late_profiles=False)
    assert behaviour.column(earlier, "graph_replies_to")[:3].tolist() == [4, 0, 0]


@pytest.fixture
def scraped(db):
    put(
        db,
        users=[
            {"id": "@ann", "observed_at": 1, "own_side": "secret", "own_label": "=secret"},
            {"id": "@ann", "observed_at": 2, "own_rank": 7, "own_score": 1.0},
        ],
        tweets=[{"id": "t", "author_id": "@ann", "promoted": True, "own_seen": False}],
        engagements=[{"user_id": "2", "tweet_id": "t", "action": "retweet", "client": "secret"}],
        ties=[("2", "@ann", "mention", 2.5, 3), ("2", "@ann", "mention")],
    )
    write(
        db, Batch({"users": pl.DataFrame({"id": ["2"], "own_side": [7], "own_My Code": ["007"]})})
    )


def test_the_exported_tables_load_again(db, scraped, tmp_path):
    before = dump(db)
    export(db, tmp_path / "all.zip", spreadsheet=True)
    empty(db)
    assert load(db, [tmp_path / "all.zip"]).totals()["rejected"] == 0
    assert [row for row in dump(db) if not row.startswith("['Source']")] == before


def test_a_pseudonymized_export_has_the_ties_but_no_own_column(db, scraped, tmp_path):
    export(db, tmp_path / "all.zip", pseudonymize=True)
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert files["ties.csv"].count("mention") == 2
    assert not [word for word in ("secret", "ann", "side", "My Code") if word in str(files)]
