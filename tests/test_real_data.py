"""The main job on public research data, where that is at hand."""

import json

import polars as pl
import pytest

from ml.link.metrics import ranks
from tests.support import SHARED, needs_shared

pytestmark = needs_shared


# The true event is in the graph at exactly `at`, so a score near 1 would be a leak.
@pytest.mark.parametrize(
    ("name", "options", "floor"),
    [
        ("url-shares-2010", ("--model", "graph-gbt", "--set", "rounds=40"), 0.85),
        ("conference-2019", ("--model", "temporal-gnn"), 0.62),
    ],
)
@pytest.mark.slow
def test_ranking(cli, db, name, options, floor):
    folder = SHARED / "data" / name
    cli("load", folder / "graph")
    cli("train", "engagement", *options, "--until", (folder / "cutoff.txt").read_text())
    scores = pl.read_csv(cli("predict", folder / "candidates.csv.gz").stdout.encode())
    places = ranks(*(scores[column].to_numpy() for column in ("query", "engaged", "retweet")))
    assert floor < (1 / places).mean() < 0.95


@pytest.mark.slow
def test_recsys_rows(cli, db):
    cli("load", SHARED / "data" / "recsys-2021-rows")
    card = json.loads(cli("train", "engagement", "--model", "graph-gbt", "--json").stdout)
    assert card["calibrated"]
    assert card["data"]["examples"] == {"like": 903, "retweet": 156, "reply": 53, "quote": 16}
    assert card["actions"] == ["like", "retweet", "reply"]
