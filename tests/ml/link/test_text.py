"""Text as vectors. The transformers here are tiny and untrained, made by the tests."""

import numpy as np
import polars as pl
import pytest

from graph.core.errors import NotReady, Problem
from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.state.store import Store
from ml.core.catalogue import Catalogue
from ml.core.plan import Plan
from ml.link.models import MODELS
from ml.text.cache import cached
from ml.text.decoding import plain_texts
from ml.text.glove import WordVectors
from ml.text.tfidf import ReducedTfidf, words
from ml.text.vectors import TweetVectors
from tests.graphs import pairs_of, put, snapshot_of
from tests.ml.link.worlds import UNTIL, briefest, quick, train, with_impressions


def texts(*rows):
    rows = [(row, None) if isinstance(row, str) else (None, row) for row in rows]
    return pl.DataFrame(rows, {"text": pl.String, "tokens": pl.List(pl.Int64)}, orient="row")


@pytest.fixture(autouse=True)
def folders(monkeypatch, tmp_path):
    monkeypatch.setenv("FLOCKGRAPH_SNAPSHOT_DIR", str(tmp_path))
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(tmp_path))


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(pieces), intermediate_size=8, **shape)).save_pretrained(
        folder
    )
    return str(folder)


def test_words_in_any_script():
    found = words("Grüße #Solar https://example.org/a हिन्दी 東京都 🙂")
    assert found == ["grüsse", "solar", "हिन्दी", "東京", "京都", "🙂"]


@pytest.mark.parametrize("column", ["text", "tokens"])
def test_affinity_is_higher_for_what_is_like_the_readers_tweets(db, column):
    ids = {"read": [1, 2, 3], "like": [1, 2, 4], "unlike": [3, 7, 8, 9], "later": [7, 8, 9]}
    said = {t: n if column == "tokens" else " ".join(f"w{k}" for k in n) for t, n in ids.items()}
    put(db, tweets=[{"id": tweet, column: content} for tweet, content in said.items()])
    put(db, engagements=[("u", "read", "like", 1), ("u", "later", "like", 5)])
    snapshot = snapshot_of(db)
    vectors = TweetVectors.restore(
        TweetVectors(ReducedTfidf.fit(texts(*said.values()), 8, 0)).dump()
    )
    asked = [
        ("u", "like", 5),
        ("u", "unlike", 5),
        ("u", "read", 5),
        ("u", "stub", 5),
        ("v", "like", 5),
    ]
    like, unlike, *unknown = vectors.affinity(snapshot, pairs_of(snapshot, asked))[:, 1]
    assert like > 0.5 > unlike > 0
    assert np.isnan(unknown).all()


def test_glove_vectors_are_averaged():
    glove = WordVectors.restore(WordVectors.read(b"2 2\nsun 1 0\nrain 0 3\n", texts("x")).dump())
    assert glove.embed(texts("Sun and rain", "other")).tolist() == [[0.5, 1.5], [0, 0]]
    with pytest.raises(Problem, match="GloVe file"):
        WordVectors.read(b"sun 1 0\nrain 0 3 4\n", texts("x"))


def test_each_text_is_encoded_once():
    seen = []

    def encode(batch):
        seen.extend(batch)
        return np.array([[len(text)] for text in batch])

    assert cached("e", ["a", "bb", "a"], encode).tolist() == [[1], [2], [1]]
    assert cached("e", ["ccc", "bb"], encode).tolist() == [[3], [2]]
    assert seen == ["a", "bb", "ccc"]


def test_recsys_tokens_are_decoded_by_multilingual_bert():
    try:
        assert plain_texts(texts([101, 31178, 11356, 102], "kept")) == ["Hello world", "kept"]
    except NotReady:
        pytest.skip("Hugging Face cannot be reached")


def test_simulated_tokens_feed_the_models(db):
    write(db, Batch(simulate(users=60, engagements=2_000, tokens=True)))
    _, model = train(snapshot_of(db), Plan("hashed-gbt"))
    assert sum(splits for name, (splits, _) in model.importance()["like"].items() if "text" in name)


@with_impressions
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("stack", "text/inputs/encoder.json"),
        ("popularity-gbt", "inputs/bert.safetensors"),
        ("edge-sage", "text/words.json"),
    ],
)
@pytest.mark.slow
def test_models_take_pretrained_text(world, tiny_bert, monkeypatch, name, file):
    monkeypatch.setenv("FLOCKGRAPH_TEXT_ENCODER", tiny_bert)
    monkeypatch.setenv("FLOCKGRAPH_TEXT_BERT", tiny_bert)
    settings = quick(name) | ({"glove": Store().keep(b"the 1 0\n")} if name == "edge-sage" else {})
    _, model = train(world.whole, Plan(name, until=UNTIL, settings=settings))
    assert file in model.dump()
    pairs = pairs_of(world.whole, [("1", tweet, 9e6) for tweet in world.posted["tweet_id"]])
    np.testing.assert_allclose(
        model.copy().predict(world.whole, pairs), model.predict(world.whole, pairs)
    )


@with_impressions
def test_a_selection_goes_on_without_an_encoder_that_is_missing(world, monkeypatch, tmp_path):
    monkeypatch.setenv("FLOCKGRAPH_TEXT_ENCODER", str(tmp_path / "absent"))
    names = [*MODELS.baselines, *MODELS.favourites, "hashed-gbt"]
    monkeypatch.setattr(Catalogue, "names", lambda self: names)
    card, _ = train(world.whole, Plan(budget=10**9, settings=briefest("stack")))
    assert list(card["skipped"]) == ["stack"]
    assert "could not be loaded" in card["skipped"]["stack"]
    assert len(card["metrics"]["validation"]) == len(names) - 1
