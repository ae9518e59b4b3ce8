"""Reach the `text` extra, and read RecSys token ids back into words with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import polars as pl
lazy from transformers import AutoTokenizer

from graph.core.errors import NotReady
from ml.text.settings import MULTILINGUAL_BERT


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Say in one sentence why a pretrained model cannot be loaded."""
    try:
        yield
    except ImportError as error:
        raise NotReady(f"{what} needs the text extra; install flockgraph with `[text]`.") from error
    except (OSError, ValueError) as error:
        raise NotReady(
            f"{what} could not be loaded; check its name or folder and the connection to Hugging "
            "Face, or set FLOCKGRAPH_TEXT_ENCODER=none and FLOCKGRAPH_TEXT_BERT=none."
        ) from error


def plain_texts(texts: pl.DataFrame) -> list[str]:
    """Each row's text, or else its decoded tokens."""
    rows = texts.select("text", "tokens").iter_rows()
    return [text or _decoded(tokens) for text, tokens in rows]


def _decoded(tokens: list[int]) -> str:
    tokenizer = _tokenizer()
    known = [token for token in tokens if 0 <= token < tokenizer.vocab_size]
    return str(tokenizer.decode(known, skip_special_tokens=True))


@cache
def _tokenizer() -> Any:
    with loading("Multilingual BERT's tokenizer, which reads RecSys token ids,"):
        return AutoTokenizer.from_pretrained(MULTILINGUAL_BERT)
