import pytest

from graph.core.errors import NotFound
from graph.query.handles import id_of
from tests.graphs import put, snapshot_of


def test_neo4j_and_the_snapshot_read_names_alike(db):
    held = [("1", 5, "Ann"), ("2", 9, "ann"), ("3", None, "ANN"), ("4", 0, "77"), ("5", 0, "bob")]
    put(db, users=[*held, ("bob",), ("@odd",), ("cy",)])
    ids = {
        "@Ann": "2",
        "ann": "2",
        "@77": "4",
        "77": "77",
        "bob": "bob",
        "@bob": "5",
        "@odd": "@odd",
        "@cy": "cy",
        "newcomer": "newcomer",
    }
    for source in (db, snapshot_of(db).tables.nodes["User"]):
        assert {name: id_of(source, name) for name in ids} == ids
        for unknown in ("@newcomer", "@1", "@"):
            with pytest.raises(NotFound, match="No user has the handle"):
                id_of(source, unknown)
