"""Split texts into words, in any script."""

from collections import defaultdict
from functools import lru_cache
from itertools import batched

import polars as pl
lazy from icu4py.breakers import WordBreaker

# Scripts that are written without spaces, whose words only a dictionary can tell.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Links, mentions and HTML entities.
_NO_WORDS = r"https?://\S+|@[a-z0-9_]+(?:[.-][a-z0-9]+)*|&[a-z]+;"
_SPELLINGS = {
    "’": "'",
    "i\u0307": "i",  # What lower case makes of the Turkish İ.
    # NFKC takes this Thai and Lao vowel apart, and the dictionaries know it only whole.
    "\u0e4d\u0e32": "\u0e33",
    "\u0ecd\u0eb2": "\u0eb3",
    # Arabic is written with and without hamza, vowel marks and the stretching tatweel.
    **dict.fromkeys("أإآ", "ا"),
    **dict.fromkeys([*map(chr, range(0x64B, 0x653)), "\u0670", "\u0640"], ""),
    # Emoji carry these marks, which would otherwise join the word that follows.
    **dict.fromkeys("\ufe0e\ufe0f\u20e3\u200d", ""),
}
# Polars's \w includes combining marks, and so keeps the words of Indic scripts whole.
_WORD = r"\w+"
_LETTER = rf"[\w--[{UNSPACED}\p{{Hangul}}]]"
# Many more would pass the size to which Polars limits a regex.
_PHRASES_A_REGEX = 50


def words(texts: pl.Series, *, breaks: bool = False) -> pl.Series:
    """The words of each text, in order and in lower case, as a list of strings; null stays null.

    Links and mentions give no words, a hashtag is a word without its #, and an apostrophe ends a
    word. With `breaks`, each run of punctuation, symbols or line ends is an item as well.
    """
    plain = normalised(texts).str.replace_all(_NO_WORDS, ".")
    unspaced = plain.str.contains(f"[{UNSPACED}]").arg_true()
    if len(unspaced):
        spaced = [" ".join(WordBreaker(text, "und")) for text in plain[unspaced]]
        plain = plain.scatter(unspaced, spaced)
    return plain.str.extract_all(rf"{_WORD}|[^\w ]+" if breaks else _WORD)


def having(texts: pl.Series, phrases: list[str]) -> pl.Series:
    """The places of the texts that have any of these words or phrases, whole, in whatever case.

    In Korean, which joins particles to its words, and in a script without spaces, any run of
    letters counts as a word.
    """
    wanted = normalised(pl.Series(phrases))
    has_any = pl.any_horizontal(False, *map(pl.first().str.contains, _patterns(*wanted)))
    plain = normalised(texts).to_frame()
    places = plain.select(has_any.arg_true()).to_series()
    if wanted.str.contains(_NO_WORDS).any():  # Such as a mention, which is then what was meant.
        return places
    spoken = plain[places].select(pl.first().str.replace_all(_NO_WORDS, " _ "))
    return places.filter(spoken.select(has_any).to_series())


@lru_cache
def _patterns(*phrases: str) -> list[str]:
    """Regexes that together find all the phrases. Only a _LETTER needs a boundary."""
    by_ends = defaultdict(list)
    for phrase in filter(None, map(str.split, phrases)):
        parts = pl.Series(phrase)
        opens, closes = parts.str.contains(f"^{_LETTER}"), parts.str.contains(f"{_LETTER}$")
        pattern = pl.escape_regex(phrase[0])
        for place, word in enumerate(phrase[1:], 1):
            gap = r"\W+" if closes[place - 1] and opens[place] else r"\W*"
            pattern += gap + pl.escape_regex(word)
        by_ends[opens[0], closes[-1]].append(pattern)
    return [
        f"(?:^|[^{_LETTER}])" * opens + f"(?:{'|'.join(some)})" + f"(?:$|[^{_LETTER}])" * closes
        for (opens, closes), patterns in by_ends.items()
        for some in batched(patterns, _PHRASES_A_REGEX, strict=False)
    ]


def normalised(texts: pl.Series) -> pl.Series:
    """The texts in lower case, with one spelling for what Unicode lets be written in several."""
    plain = texts.cast(pl.String).str.to_lowercase()
    special = (plain.str.len_bytes() > plain.str.len_chars()).arg_true()
    folded = plain[special].str.normalize("NFKC").str.to_lowercase().str.replace_many(_SPELLINGS)
    return plain.scatter(special, folded)
