"""Gather near-identical texts, without comparing every two."""

import numpy as np
import polars as pl

from graph.snapshot.arrays import Index, index
from graph.text.words import UNSPACED
from ml.core.compiling import allocating

MIN_WORDS = 4
# Earlier texts tried for each word. Copies follow their original closely, so the latest suffice.
TRIED = 32
# In scripts written without spaces, each character counts as a word.
_WORD = rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+"


def with_words(posts: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    """The posts with MIN_WORDS distinct words or more, with those, sorted, as the text `item`."""
    plain = texts.str.normalize("NFKC").str.to_lowercase()
    words = plain.str.replace_all(r"https?://\S+|@[\w.-]+", " ").str.extract_all(_WORD)
    return (
        posts.with_columns(item=words.list.unique().list.sort())
        .filter(pl.col("item").list.len() >= MIN_WORDS)
        .with_columns(pl.col("item").list.join(" "))
    )


def originals(items: pl.Series, similarity: float) -> pl.Series:
    """For each text from `with_words`, the number of the most similar earlier original.

    A text whose Jaccard index with every original is below `similarity` is a new original. Only
    originals are compared with, so a chain of small edits cannot join unlike texts.
    """
    distinct = items.unique(maintain_order=True)
    words = pl.DataFrame({"word": distinct.str.split(" ")}).with_row_index("text").explode("word")
    rarest = words.group_by("word").len().sort("len", "word").with_row_index("number")
    words = words.join(rarest, on="word")
    texts = index(words["text"].to_numpy(), words["number"].to_numpy(), len(distinct))
    return items.replace_strict(distinct, _originals(texts, rarest.height, similarity))


def without_copies(texts: pl.Series, rows: np.ndarray, similarity: float = 0.6) -> np.ndarray:
    """Those `rows` of `texts` that nearly repeat no earlier one. The very short ones all stay."""
    posts = with_words(pl.DataFrame({"row": rows}), texts[rows])
    if posts.is_empty():
        return rows
    copies = posts["row"].filter(~originals(posts["item"], similarity).is_first_distinct())
    return rows[~np.isin(rows, copies)]


@allocating
def _originals(texts: Index, vocabulary: int, similarity: float) -> np.ndarray:
    """Texts that are alike share one of their few rarest words, so only those are looked up."""
    original = np.arange(len(texts.start) - 1)
    # For each word, a chain through the places in `texts.items` where an original has it.
    latest = np.full(vocabulary, -1)
    earlier, owner = np.empty_like(texts.items), np.empty_like(texts.items)
    for text in range(len(original)):
        first, size = texts.start[text], texts.start[text + 1] - texts.start[text]
        rare = range(first, first + size - int(np.ceil(similarity * size - 1e-9)) + 1)
        best = similarity - 1e-9
        for place in rare:
            link, tried = latest[texts.items[place]], 0
            while link >= 0 and tried < TRIED:
                other = np.int64(owner[link])
                common = _in_common(texts, text, other)
                alike = common / (size + texts.start[other + 1] - texts.start[other] - common)
                if alike > best:
                    best, original[text] = alike, other
                link, tried = earlier[link], tried + 1
        if original[text] == text:
            for place in rare:
                earlier[place], owner[place] = latest[texts.items[place]], text
                latest[texts.items[place]] = place
    return original


@allocating
def _in_common(texts: Index, one: int, other: int) -> int:
    """How many words two texts share. Each lists its own in ascending order."""
    i, j, common = texts.start[one], texts.start[other], 0
    while i < texts.end[one] and j < texts.end[other]:
        ours, theirs = texts.items[i], texts.items[j]
        common += ours == theirs
        i += ours <= theirs
        j += ours >= theirs
    return common
