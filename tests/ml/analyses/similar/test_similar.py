"""The nearest accounts and posts, and the life of their index."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import normalize

from examples.simulated.snapshots import snapshot_from
from graph.core.errors import NotFound
from graph.forgetting import Ids
from ml.analyses.similar import cache, index
from tests.graphs import put
from workers import forget
from workers.operations.core import Context
from workers.operations.similar import similar


@pytest.mark.parametrize("by", ["ties", "words", "both"])
@pytest.mark.parametrize("entries", [index.ENTRIES, 100])
def test_similarities_are_exact_cosines(tmp_path, monkeypatch, by, entries):
    is_whole = entries == index.ENTRIES
    monkeypatch.setattr(index, "ENTRIES", entries)
    bases = {
        name: csr_array(normalize(random_array((200, 60), density=0.2, rng=seed)))
        for seed, name in enumerate(("ties", "words"))
    }
    names = pl.int_range(200, eager=True).cast(pl.String)
    index.save(tmp_path / "index", names, *((rows, names[:60]) for rows in bases.values()))
    chosen = [rows for name, rows in bases.items() if by in (name, "both")]
    cosines = np.mean([(rows @ rows.T).toarray()[7] for rows in chosen], axis=0)
    matches = index.Index.load(tmp_path / "index").nearest(7, by, 5)
    found = [int(match.id) for match in matches]
    assert [match.similarity for match in matches] == pytest.approx(cosines[found], abs=1e-5)
    assert len(found) == 5
    assert not is_whole or found == np.argsort(-cosines)[1:6].tolist()


@pytest.fixture
def nearest(db):
    bios = {"a": "rain and tea", "b": "fast cars", "secret": "rain, more rain", "d": "slow cars"}
    put(
        db,
        users=[{"id": id, "screen_name": f"N{id}", "description": bio} for id, bio in bios.items()],
        follows=[("a", "hub"), ("b", "hub")],
        tweets=[{"id": f"t{n}", "text": text} for n, text in enumerate(bios.values())],
    )

    def nearest(id, **fields):
        found = similar.run(Context(db=db), similar.local_request({"id": id, **fields}))
        return {one["id"]: one["shared"] for one in found["similar"]}

    return nearest


def test_accounts_and_posts_are_alike_by_ties_or_words(db, nearest):
    assert nearest("@na", by="words") == {"secret": ["rain"]}
    assert nearest("a", by="ties")["b"] == ["user:hub"]
    assert nearest("a").keys() == {"secret", "b", "hub"}
    assert "@Na" in nearest("hub")["a"]
    assert (nearest("t1"), nearest("t1", by="ties")) == ({"t3": ["cars"]}, {})
    with pytest.raises(NotFound, match="no tweet with the id 'a'"):
        nearest("a", entity="tweet")


def test_stop_words_are_not_listed_as_shared(tmp_path, monkeypatch):
    texts = ["the rain of the year", "the rain of a day"]
    texts += ["hay muy poca luna y los barcos", "y hay luna muy roja en los montes"]
    snapshot = snapshot_from({"tweets": pl.DataFrame({"id": list("abcd"), "text": texts})})
    monkeypatch.setattr(cache.changelog, "position", lambda db: snapshot.state.position)
    cache._renew(None, snapshot, "tweet", tmp_path)
    stored = index.Index.load(cache._newest(tmp_path))
    assert [stored.nearest(row, "words", 1)[0].shared for row in (0, 2)] == [["rain"], ["luna"]]


def test_an_index_is_renewed_for_a_newcomer_and_never_outlives_forget(db, nearest, monkeypatch):
    def stored():
        return sorted(db.settings.snapshot_dir.glob("derived-*/*/*/ids.arrow"))

    monkeypatch.setattr(cache, "LIFE", 10**6)
    monkeypatch.setattr(cache, "GROWTH", 1)
    nearest("a")
    first = stored()
    put(db, users=[{"id": "new", "description": "tea"}], deletes=[("user", "b")])
    assert (nearest("a").keys(), stored()) == ({"secret", "hub"}, first)
    assert nearest("new") == {"a": ["tea"]}

    monkeypatch.setenv("FLOCKGRAPH_STORE", str(db.settings.snapshot_dir.parent / "store"))
    forget.erase(db, Ids(["secret"], []))
    assert stored() == []
    assert nearest("a", by="words") == {"new": ["tea"]}
