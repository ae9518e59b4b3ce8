"""The words that say nothing about a subject, by language."""

from functools import cache

import numpy as np
import polars as pl
import stopwordsiso
from scipy.sparse import csr_array

from graph.snapshot.tables import locate
from graph.text.words import words

# The Stopwords ISO list for English also holds "ai", "uk", "men", "research" and "state".
_ENGLISH = """
    a d de i m s t
    about above across actually after again against all almost along already also although always
    am among an and another any anyone anything are aren around as at away back be because been
    before being below between both but by came can cannot come comes could couldn did didn do does
    doesn doing don done dont down during each either else enough etc even ever every everyone
    everything few for from further get gets getting go goes going gonna got had hadn has hasn have
    haven having he her here hers herself him himself his how however if im in into is isn it its
    itself just know last least less let like ll look lot lots made make makes making many may maybe
    me might more most much must my myself need never next no nor not nothing now of off often oh ok
    on once one only or other others our ours ourselves out over own per please quite rather re
    really rt said same say says see she should shouldn since so some someone something still such
    take than that the their theirs them themselves then there these they thing things think this
    those though through to today too two under until up upon us use used using ve very via want was
    wasn way we well were weren what when where whether which while who whom whose why will with
    within without won would wouldn yes yet you your yours yourself
"""
# X still uses some retired codes, and Stopwords ISO has one list for Norwegian.
_CODES = {"in": "id", "iw": "he", "fil": "tl", "nb": "no", "nn": "no"}
# A language is in use if it gets this share of the votes in a sample of the posts.
_SAMPLE, _MIN_SHARE = 10_000, 0.002


def is_stop_word(
    vocabulary: pl.Series, post: np.ndarray, word: np.ndarray, languages: pl.Series
) -> np.ndarray:
    """bool [uses]: whether each use of a `word` in a `post` is one of a stop word.

    `word` numbers `vocabulary`, and `post` numbers `languages`, which holds codes such as `pt-BR`.
    The stop words are those of English and of the post's language, which is guessed if it has no
    list or is null. So "war" is one in a German post and not in an English one.
    """
    lists = _lists()
    codes = lists["language"].unique().sort()
    entries = lists.join(vocabulary.to_frame("word").with_row_index("number"), on="word")
    listed = np.zeros((len(vocabulary), len(codes)), bool)
    listed[entries["number"], locate(codes, entries["language"])] = True
    named = languages.cast(pl.String).str.to_lowercase().str.extract("^([a-z]+)").replace(_CODES)
    language = locate(codes, named.fill_null(""))
    english = codes.to_list().index("en")
    if (unknown := language == len(codes)).any():
        asked = unknown[post]
        shape = (len(languages), len(vocabulary))
        uses = csr_array((np.ones(asked.sum(), np.float32), (post[asked], word[asked])), shape)
        language[unknown] = _guessed(uses[unknown], listed, english)
    listed |= listed[:, [english]]
    return listed[word, language[post]]


def is_vague(terms: pl.Series) -> np.ndarray:
    """bool [terms]: those in the long English list. Most are like "great" and "find"."""
    return terms.is_in(list(stopwordsiso.stopwords("en"))).to_numpy()


def _guessed(uses: csr_array, listed: np.ndarray, english: int) -> np.ndarray:
    """For word counts [posts, words], the column of `listed` [words, languages] that fits best."""
    hits = uses[:: 1 + uses.shape[0] // _SAMPLE] @ listed
    runner_up, best = np.sort(hits)[:, -2:].T
    # One word proves nothing: "fan" is on the Catalan list.
    votes = np.bincount(hits.argmax(axis=1), (best - runner_up) * (best > 1), listed.shape[1])
    in_use = np.union1d(english, np.flatnonzero(votes > _MIN_SHARE * votes.sum()))
    # A short post tells little, and then counts as written in the commoner language.
    return in_use[(uses @ listed[:, in_use] + np.log1p(votes[in_use]) / 3).argmax(axis=1)]


@cache
def _lists() -> pl.DataFrame:
    """Each `word` that is a stop word in a `language`, spelt as `words` spells it."""
    lists = {code: stopwordsiso.stopwords(code) for code in stopwordsiso.langs()}
    rows = [(code, " ".join(listed)) for code, listed in (lists | {"en": {_ENGLISH}}).items()]
    table = pl.DataFrame(rows, ["language", "word"], orient="row")
    return table.with_columns(words(table["word"])).explode("word").unique()
