"""The graph out of Neo4j and back in."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from graph.dump import parts, reading, writing
from graph.state import changelog
from tests.graphs import dump, put, values
from tests.support import empty

VALUES = [
    *(
        "1",
        "-9223372036854775807",
        "1.0",
        "0.0 / 0.0",
        "true",
        "''",
        "'2024-01-01T00:00Z'",
        "'é🦉'",
    ),
    *("datetime('2024-03-31T02:30:00.123456789Z')", "datetime('1815-06-18T11:00-05:30')"),
    *("datetime('2024-10-27T02:30+01:00[Europe/Paris]')", "date('0987-06-05')"),
    *("localdatetime('2024-01-01T00:00')", "time('23:59:59.5+02:00')", "localtime('00:00')"),
    *("duration('P1Y-2M3DT4.5S')", "point({x: 1.5, y: 2})"),
    "point({latitude: 1, longitude: 2, height: 3})",
]


def read(db):
    with reading.writers_paused(db):
        return [parts.encode(groups) for groups in reading.read_parts(db)]


def write(db, encoded, scratch):
    found = [parts.decode(part) for part in encoded]
    last = max((n for part in found for g in part if g.of == "nodes" for n in g.ids), default=0)
    writing.empty(db, "")
    assert dump(db) == []
    writing.write_parts(db, found, writing.id_map(last, scratch), lambda rows: None)


def test_every_type_of_value_comes_back_as_it_was(db, tmp_path):
    each = ", ".join([*VALUES, *(f"[{value}, {value}]" for value in VALUES), "[]", "$bytes"])
    query = f"UNWIND [{each}] AS v CREATE (a:Own:Other {{v: v}})-[:OWN {{v: v}}]->(a), ({{v: v}})"
    db.write(query, bytes=b"\0\xff")
    before, encoded = dump(db), read(db)
    write(db, encoded, tmp_path)
    assert dump(db) == before
    assert len(before) == 3 * (2 * len(VALUES) + 2)


@settings(max_examples=8)
@given(name=st.text("`\\u06'{$ é", min_size=1, max_size=8))
@example(name="a\\u0060 b")
@example(name="\\\\u005C`")
def test_names_stay_names(server, tmp_path, name):
    empty(server)
    groups = [
        parts.Group("nodes", [name], [name], [""], [0], [], [[1]]),
        parts.Group("edges", [name], [name], [""], [0], [0], [[2]]),
    ]
    write(server, [parts.encode([group]) for group in groups], tmp_path)
    query = "MATCH (a)-[r]->(a) RETURN labels(a), properties(a), type(r), properties(r)"
    assert values(server, query) == [([name], {name: 1}, name, {name: 2})]


def test_a_dump_taken_during_writes_holds_whole_batches(db, tmp_path, monkeypatch):
    monkeypatch.setattr(
        reading, "NODE_STEP", max(values(db, "MATCH (n) RETURN max(id(n))")[0][0], 50)
    )
    started, stop = threading.Event(), threading.Event()

    def load():
        number = 0
        while not stop.is_set():
            put(db, follows=[(f"{number}-{n}", f"{number}-hub") for n in range(9)])
            number += 1
            started.set()

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            assert started.wait(120)
            with reading.writers_paused(db):
                position = changelog.position(db)
                encoded = [parts.encode(groups) for groups in reading.read_parts(db)]
                assert changelog.position(db) == position
        finally:
            stop.set()
        loading.result()
    write(db, encoded, tmp_path)
    counts = values(db, "RETURN COUNT { (:User) }, COUNT { ()-[:FOLLOWS]->() }")
    assert counts == [(10 * position.seq, 9 * position.seq)]


def test_a_stranger_s_write_during_a_restore_is_noticed(db, tmp_path):
    put(db, follows=[("a", "b")])
    with pytest.raises(writing.NotReady, match="Something else wrote"):
        writing.write_parts(db, [], writing.id_map(0, tmp_path), lambda rows: None)
