"""`load` reads the exported tables back to the same graph."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graph.ingest.load import load
from graph.ingest.writer import write
from tests.app.output.support import WORLD, export, weights
from tests.graph.ingest.formats.support import contents
from tests.graphs import any_row, put_rows
from tests.support import SHARED, empty, needs_shared

TABLES = ("users", "tweets", "follows", "engagements", "labels")


def reloaded(db, *paths):
    empty(db)
    assert load(db, paths).totals()["rejected"] == 0
    return contents(db)


def test_every_format_gives_the_same_graph_and_network(db, tmp_path):
    write(db, WORLD)
    before = contents(db)
    export(db, tmp_path / "first.gexf")
    export(db, tmp_path / "all.zip", spreadsheet=True)
    for name in TABLES:
        export(db, tmp_path / f"{name}.parquet", table=name)
    assert reloaded(db, tmp_path / "all.zip") == before
    assert reloaded(db, *(tmp_path / f"{name}.parquet" for name in reversed(TABLES))) == before
    export(db, tmp_path / "again.gexf")
    assert (tmp_path / "again.gexf").read_bytes() == (tmp_path / "first.gexf").read_bytes()


def test_pseudonymized_tables_give_the_same_network(db, tmp_path):
    write(db, WORLD)
    expected = weights(export(db, tmp_path / "n.gexf", network="reply", pseudonymize=True))
    export(db, tmp_path / "all.zip", pseudonymize=True)
    reloaded(db, tmp_path / "all.zip")
    assert weights(export(db, tmp_path / "n.gexf", network="reply")) == expected


def _possible(row):
    """A real tweet has one time and one target of each kind, and a reply names its author."""
    table, cells = row
    if table == "tweets":
        cells = cells | {
            "author_id": cells["id"][0],
            "created_at": 5,
            "reply_to_id": cells["reply_to_id"] and "b1",
            "quote_of_id": cells["quote_of_id"] and "c1",
        }
    return table, cells


# Shrinking would take minutes of loads.
@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(any_row.map(_possible), min_size=40))
def test_observations_and_records_survive(db, tmp_path, rows):
    empty(db)
    put_rows(db, [row for row in rows if row[0] != "deletes"])
    before = contents(db)
    export(db, tmp_path / "all.zip")
    assert reloaded(db, tmp_path / "all.zip") == before


@needs_shared
def test_real_posts_survive(db, tmp_path):
    load(db, [SHARED / "formats/api-v2/noflat.jsonl", SHARED / "formats/jetstream/golden_v1.jsonl"])
    before = contents(db)
    export(db, tmp_path / "all.zip")
    assert reloaded(db, tmp_path / "all.zip") == before
