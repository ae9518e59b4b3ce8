import numpy as np
import polars as pl
import pytest

from graph.core.errors import NotFound, NotReady
from graph.results.topics import NO_TOPIC
from graph.snapshot.slice import Slice
from ml.analyses.comparison.sides import filters_of
from ml.analyses.topics.model import find_topics
from tests.themes import THEMES, texts_about

SPAM = "Win amazing golden watches tonight claim exclusive casino bonus prize wallet jackpot"


def topics_of(texts, count, **options):
    languages = pl.Series([None] * len(texts), dtype=pl.String)
    return find_topics(pl.Series(texts, dtype=pl.String), languages, count, **options)


def test_topics_are_the_themes_numbered_by_size():
    sizes = {"football": 30, "climate": 60, "cooking": 45}
    texts = [text for theme, size in sizes.items() for text in texts_about(theme, size)]
    topics = topics_of([*texts, "Hello there", None], 3)
    assert topics.tolist() == [2] * 30 + [0] * 60 + [1] * 45 + [NO_TOPIC] * 2


def test_topics_in_a_script_without_spaces():
    themes = ["足球 比赛 球员 教练 冠军 球迷 联赛 裁判", "经济 市场 银行 股票 投资 利率 贸易 企业"]
    rng = np.random.default_rng(0)
    texts = ["的".join(rng.permutation(theme.split())[:3]) for theme in themes for _ in range(40)]
    topics = topics_of(texts, 2)
    assert sorted(list(set(half) - {NO_TOPIC}) for half in np.split(topics, 2)) == [[0], [1]]
    assert np.mean(topics != NO_TOPIC) >= 0.8


def test_retweets_and_copies_make_no_topic():
    texts = [text for theme in THEMES for text in texts_about(theme, 40)]
    copies = [f"RT @seller: {SPAM}"] * 200 + [f"{SPAM} code{n} gift{n % 7}" for n in range(300)]
    topics = topics_of(texts + copies, 4)
    assert set(topics[len(texts) :]) == {NO_TOPIC}
    assert len(set(topics[: len(texts)]) - {NO_TOPIC}) == 4


@pytest.mark.parametrize("texts", [[], ["one text"] * 500, ["🎉", "", None]])
def test_too_few_texts_are_refused(texts):
    with pytest.raises(NotReady, match="too few for 2 topics"):
        topics_of(texts, None)


@pytest.mark.slow
def test_a_sentence_encoder_joins_posts_that_share_no_word(monkeypatch, tmp_path):
    """The encoder is a bag of word vectors in which two of the themes mean the same."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    meanings = {"football": [1, 0], "cooking": [1, 0], "climate": [0, 1]}
    vectors = {"?": [0, 0]} | {w: meanings[t] for t in THEMES for w in THEMES[t].split()}
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(vectors)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    bag = StaticEmbedding(tokenizer, np.array(list(vectors.values()), np.float32))
    SentenceTransformer(modules=[bag]).save(encoder := str(tmp_path / "encoder"))
    monkeypatch.setenv("FLOCKGRAPH_SNAPSHOT_DIR", str(tmp_path))
    texts = [text for theme in meanings for text in texts_about(theme, 40)]
    assert topics_of(texts, 2, encoder=encoder).tolist() == [0] * 80 + [1] * 40


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("2019", {"since": "2019-01-01", "until": "2020-01-01"}),
        ("2019-12", {"since": "2019-12-01", "until": "2020-01-01"}),
        ("2019-07-08 .. 2019-07-10", {"since": "2019-07-08", "until": "2019-07-11"}),
        (
            "2019-07-08 10:00..2019-07-08 12:00",
            {"since": "2019-07-08T10:00", "until": "2019-07-08T12:00"},
        ),
        ("..2018", {"until": "2019-01-01"}),
        ("#Rstats", {"hashtags": ["rstats"]}),
        ("lang=FR", {"langs": ["fr"]}),
        ("where=party=left", {"where": ["party=left"]}),
        ("2020", {"slice": "2020"}),
    ],
)
def test_the_sides_of_a_comparison(side, expected):
    assert Slice(**filters_of(side, saved=["2020"])) == Slice(**expected)


@pytest.mark.parametrize("side", ["", "..", "spring", "colour=red", "2019-13"])
def test_an_unknown_side_is_explained(side):
    with pytest.raises(NotFound, match="is no saved slice; name one, or write"):
        filters_of(side, saved=[])
