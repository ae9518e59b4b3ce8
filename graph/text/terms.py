"""Posts by their terms, and the terms and posts that are typical of a group of them.

A term is a word that is no stop word, or a phrase: two such words that often stand side by side.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array
from scipy.special import xlogy
lazy from scipy.stats import chi2, false_discovery_control

from graph.snapshot.content import Vocabulary
from graph.snapshot.files import Snapshot
from graph.text.stop_words import is_stop_word
from graph.text.words import words

# A term has a letter and is not one letter alone, nor a Japanese ending of one or two kana.
_TERM = r"\p{L}.|.\p{L}|\p{Han}"
_NO_TERM = r"^\p{Hiragana}{1,2}$|^\w{50}|\W"
# A phrase occurs this often, and this many times as often as chance would put its words together.
_MIN_PHRASES, _MIN_LIFT = 3, 10
# The log-likelihood ratio that chance exceeds once in a hundred times.
SIGNIFICANT = 6.63
# The false discovery rate of corrected tests, and the texts that a term must be in to be tested.
FALSE_DISCOVERIES, MIN_TESTED = 0.05, 5


@dataclass(frozen=True, eq=False)
class PostTerms:
    """`matrix` is float32 [posts, terms], 1 where the post has the term that `names` gives.

    A phrase's name has a space. `original` [posts] is the first row with just the same terms,
    which tells copies. A group of posts is given as row numbers, or as a mask [posts].
    """

    names: pl.Series
    matrix: csr_array
    original: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, tweets: np.ndarray) -> Self:
        """The terms of the tweets with these numbers, a row for each in the order given."""
        posts = snapshot.tables.nodes["Tweet"].select("text", "lang")[tweets]
        return cls.of_texts(posts["text"], posts["lang"])

    @classmethod
    def of_entities(cls, snapshot: Snapshot, tweets: np.ndarray, kind: str) -> Self:
        """As `of`, with each hashtag, link or domain, as `kind` says, in place of the terms."""
        if kind == "domain":
            names = Vocabulary.of(snapshot.tables).domains
        else:
            names = snapshot.tables.nodes[kind.title()]["key"]
        start, _, items = getattr(snapshot.arrays.content, f"{kind}s")
        shape = (len(start) - 1, len(names))
        matrix = csr_array((np.ones(len(items), np.float32), items, start), shape)
        return cls(names, matrix[tweets], np.arange(len(tweets)))

    @classmethod
    def of_texts(cls, texts: pl.Series, languages: pl.Series) -> Self:
        """Each text loses the stop words of English and of its language, which may be null."""
        vocabulary, post, word = _numbered(words(texts.fill_null(""), breaks=True))
        is_term = (vocabulary.str.contains(_TERM) & ~vocabulary.str.contains(_NO_TERM)).to_numpy()
        kept = np.flatnonzero(is_term[word] & ~is_stop_word(vocabulary, post, word, languages))
        phrases, first, phrase = _phrases(vocabulary, post, word, kept)
        rows = np.concatenate([post[kept], post[first]])
        columns = np.concatenate([word[kept], len(vocabulary) + phrase])
        used = np.bincount(columns, minlength=len(vocabulary) + len(phrases)) > 0
        columns = (np.cumsum(used, dtype=np.int32) - 1)[columns]
        shape = (len(texts), int(used.sum()))
        matrix = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
        matrix.data[:] = 1
        # Sums of random numbers are equal only for equal sets of terms.
        signature = matrix @ np.random.default_rng(0).random(shape[1])
        _, originals, copy_of = np.unique(signature, return_index=True, return_inverse=True)
        return cls(pl.concat([vocabulary, phrases]).filter(used), matrix, originals[copy_of])

    def counts(self, group: np.ndarray) -> np.ndarray:
        """[terms]: how many posts of the group have each term."""
        return np.bincount(self.matrix[group].indices, minlength=len(self.names))

    def distinctive(
        self, group: np.ndarray, limit: int = 10, *, corrected: bool = False
    ) -> list[str]:
        """The terms that most set the group apart from all other posts.

        A copied text counts once on either side. A phrase stands in for its words where it makes
        up most of their uses. Each term must pass a test, as some do by chance in any group. With
        `corrected`, the tests allow for their number, so a random group seldom has a term.
        """
        inside, outside = self._sides(group)
        counts, others = self.counts(inside), self.counts(outside)
        scores = keyness(counts, len(inside), others, len(outside))
        if corrected:
            scores[~_discoveries(scores, counts + others >= MIN_TESTED)] = 0
        best = np.argsort(-scores, kind="stable")[: 4 * limit]
        best = best[(scores[best] > SIGNIFICANT) & (counts[best] > 1)]
        return without_repeats(dict(zip(self.names[best], counts[best], strict=True)))[:limit]

    def typical(self, group: np.ndarray, limit: int = 3) -> np.ndarray:
        """The rows of the group's most typical posts, best first, no two of them much alike.

        A post is typical if its terms are those that set the group apart from the other posts.
        """
        inside, outside = self._sides(group)
        counts = self.counts(inside)
        scores = keyness(counts, len(inside), self.counts(outside), len(outside))
        weights = np.sqrt(scores.clip(0) if scores.max(initial=0) > 0 else counts) * (counts > 1)
        posts = self.matrix[inside]
        sizes = np.diff(posts.indptr)
        fit = posts @ weights / np.sqrt(sizes + 5)  # A post of two words would tell too little.
        chosen: list[int] = []
        for row in np.argsort(-fit, kind="stable")[: min(20 * limit, np.count_nonzero(sizes))]:
            shared = (posts[chosen] @ posts[[row]].T).toarray().ravel()
            if (shared < 0.6 * np.minimum(sizes[chosen], sizes[row])).all():
                chosen.append(row)
            if len(chosen) == limit:
                break
        return inside[chosen]

    def tfidf(self) -> csr_array:
        """float32 [posts, terms]: the terms weighted by their rarity, in rows of length 1 or 0."""
        originals = np.unique(self.original)
        idf = 1 + np.log((1 + len(originals)) / (1 + self.counts(originals)), dtype=np.float32)
        lengths = np.sqrt(self.matrix @ idf**2).clip(1)
        return diags_array(1 / lengths) @ self.matrix @ diags_array(idf)

    def _sides(self, group: np.ndarray) -> list[np.ndarray]:
        """The rows of the group and of the other posts, each without its own copies."""
        rows = np.arange(self.matrix.shape[0])
        sides = [rows[group], np.delete(rows, group)]
        return [side[pl.Series(self.original[side]).arg_unique().to_numpy()] for side in sides]


def sample(rows: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    """At most `size` of `rows`, drawn at random and left in their order."""
    return rows[np.sort(np.random.default_rng(seed).permutation(len(rows))[:size])]


def keyness(inside: np.ndarray, size: int, outside: np.ndarray, others: int) -> np.ndarray:
    """Dunning's log-likelihood ratio for items in `inside` of `size` posts, `outside` of `others`.

    It is negative where an item is rarer inside. It serves for hashtags and domains as well.
    """

    def likelihood(hits: np.ndarray, total: int) -> np.ndarray:
        share = hits / max(total, 1)
        return xlogy(hits, share) + xlogy(total - hits, 1 - share)

    apart = likelihood(inside, size) + likelihood(outside, others)
    ratio = 2 * (apart - likelihood(inside + outside, size + others))
    return ratio * np.sign(inside * float(others) - outside * float(size))


def without_repeats(counts: dict[str, int]) -> list[str]:
    """The terms in their order, where a phrase either takes the place of its words or is dropped.

    It takes the place of a word if it is in at least half of the word's posts, by `counts`.
    """
    covering: dict[str, str] = {}
    for phrase in (term for term in counts if " " in term):
        for word in phrase.split():
            if 2 * counts[phrase] >= counts.get(word, np.inf):
                covering.setdefault(word, phrase)
    kept: dict[str, str] = {}
    standing_in = set(covering.values())
    for term in (covering.get(term, term) for term in counts):
        if " " not in term or term in standing_in or not counts.keys() >= set(term.split()):
            kept.setdefault(term.removesuffix("s"), term)  # A plural adds nothing to its singular.
    return list(kept.values())


def _discoveries(scores: np.ndarray, is_tested: np.ndarray) -> np.ndarray:
    """Which of these `keyness` scores are significant after Benjamini and Hochberg's correction."""
    found = is_tested.copy()
    found[is_tested] = (
        false_discovery_control(chi2.sf(abs(scores[is_tested]), 1)) < FALSE_DISCOVERIES
    )
    return found


def _numbered(lists: pl.Series) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The sorted distinct items of all lists, then each item's list and number, int32 [items]."""
    items = lists.explode().drop_nulls()
    vocabulary = items.unique().sort()
    numbers = items.cast(pl.Enum(vocabulary)).to_physical().cast(pl.Int32).to_numpy()
    owners = np.repeat(np.arange(len(lists), dtype=np.int32), lists.list.len().to_numpy())
    return vocabulary, owners, numbers


def _phrases(
    vocabulary: pl.Series, post: np.ndarray, word: np.ndarray, kept: np.ndarray
) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The phrases' names, then for each use the place of its first word and its phrase's number."""
    first = kept[:-1][np.diff(kept) == 1]
    first = first[(post[first] == post[first + 1]) & (word[first] != word[first + 1])]
    uses = pl.DataFrame({"place": first, "left": word[first], "right": word[first + 1]})
    pairs = uses.group_by("left", "right").len().filter(pl.col("len") >= _MIN_PHRASES)
    frequency = np.bincount(word, minlength=len(vocabulary)).astype(float)
    chance = frequency[pairs["left"]] * frequency[pairs["right"]] / max(len(word), 1)
    pairs = pairs.filter(pairs["len"].to_numpy() >= _MIN_LIFT * chance).sort("left", "right")
    uses = uses.join(pairs.with_row_index("phrase"), on=["left", "right"])
    names = vocabulary[pairs["left"]] + " " + vocabulary[pairs["right"]]
    return names, uses["place"].to_numpy(), uses["phrase"].cast(pl.Int32).to_numpy()
