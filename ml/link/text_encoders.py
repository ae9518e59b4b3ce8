"""Choose a text model from what is installed and set, and say how long it will take."""

from importlib.util import find_spec

import numpy as np
import polars as pl
lazy from joblib import cpu_count

from ml.link.examples import Examples
from ml.link.inputs import MIN_TEXTS
from ml.link.model import Fitting, Tuning
from ml.text.settings import TextSettings
from ml.text.tfidf import ReducedTfidf
from ml.text.vectors import Embedder, texts_of, training_texts
lazy from ml.core.devices import torch_device
lazy from ml.text.bert import TunedBert
lazy from ml.text.sentences import SentenceEncoder

BERT_TEXTS = 3_200
# Rough texts a second on one core, for the time budget. A GPU counts as this many cores.
SENTENCE_RATE, BERT_RATE, BERT_TUNING_RATE, GPU_CORES = 100, 15, 3, 100


def has_text(fitting: Fitting, examples: Examples) -> bool:
    return training_texts(fitting.snapshot, examples.pairs).height >= MIN_TEXTS


def sentence_embedder(fitting: Fitting, examples: Examples, width: int, seed: int) -> Embedder:
    """The sentence encoder if there is one, else tf-idf."""
    texts = training_texts(fitting.snapshot, examples.pairs)
    if name := _usable(TextSettings().text_encoder):
        fitting.report(f"encoding {texts.height:,} texts")
        return SentenceEncoder.fit(name, texts, width, fitting.device)
    return ReducedTfidf.fit(texts, width, seed)


def sentence_seconds(tuning: Tuning) -> float:
    if not _usable(TextSettings().text_encoder):
        return 0
    return _texts(tuning) / SENTENCE_RATE / _cores(tuning)


def fine_tuned_bert(tuning: Tuning, seed: int) -> Embedder | None:
    """BERT fitted on the earlier half of the rows, so the trees also meet tweets new to it."""
    name = _bert(tuning)
    if not (name and has_text(tuning, tuning.train)):
        return None
    pairs, labels = tuning.train.pairs, np.nan_to_num(tuning.train.labels)
    earlier = pairs.at <= np.median(pairs.at)
    rows = pl.DataFrame(labels[earlier]).with_columns(tweet=pairs.tweet[earlier])
    # The tweets with the most rows have the surest rates.
    rates = rows.group_by("tweet").agg(pl.all().mean(), pl.len())
    rates = rates.sort("len", "tweet", descending=True)
    texts = texts_of(pairs.table(tuning.snapshot), rates["tweet"].to_numpy()).head(BERT_TEXTS)
    if texts.is_empty():
        return None
    targets = rates[texts["place"]].drop("tweet", "len").to_numpy()
    return TunedBert.fit(name, tuning, texts, targets, seed)


def bert_seconds(tuning: Tuning) -> float:
    if not _bert(tuning):
        return 0
    texts = _texts(tuning)
    return (min(texts, BERT_TEXTS) / BERT_TUNING_RATE + texts / BERT_RATE) / _cores(tuning)


def _bert(tuning: Tuning) -> str | None:
    """On a CPU, fine-tuning would spend most of a time budget on one unlikely winner."""
    name = _usable(TextSettings().text_bert)
    return None if name and tuning.budgeted and _cores(tuning) != GPU_CORES else name


def _usable(name: str) -> str | None:
    return name if name.lower() != "none" and find_spec("sentence_transformers") else None


def _texts(tuning: Tuning) -> int:
    tweets = np.union1d(tuning.train.pairs.tweet, tuning.valid.pairs.tweet)
    return texts_of(tuning.snapshot.tables.nodes["Tweet"], tweets).height


def _cores(fitting: Fitting) -> int:
    return GPU_CORES if torch_device(fitting.device).type == "cuda" else int(cpu_count())
