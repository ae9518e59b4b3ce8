import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

from graph.text.terms import PostTerms, keyness, without_repeats
from graph.text.words import having


def terms_of(*texts, lang=None):
    languages = lang if isinstance(lang, list) else [lang] * len(texts)
    return PostTerms.of_texts(
        pl.Series(texts, dtype=pl.String), pl.Series(languages, dtype=pl.String)
    )


def names(terms, row):
    return set(terms.names[terms.matrix[[row]].indices])


@pytest.mark.parametrize("is_labelled", [True, False])
@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "RT @ann: The #AI boom isn’t over &amp; out https://a.org/b 2019 🎉", "ai boom"),
        ("zh", "我们在北京讨论经济的发展", "北京 讨论 经济 发展"),
        ("ja", "これは東京のラーメンです。", "東京 ラーメン"),
        ("th", "ที่กรุงเทพมีน้ำท่วมและพายุ", "กรุงเทพ น้ำ ท่วม พายุ"),
        ("ar", "الِانْتِخَابَاتُ في مصـــر إلى أوروبا", "الانتخابات مصر اوروبا"),
        ("hi", "किसान आंदोलन दिल्ली में है और", "किसान आंदोलन दिल्ली"),
        ("fr-CA", "L'équipe est dans la forêt", "équipe forêt"),
    ],
)
def test_terms_in_any_script(lang, text, expected, is_labelled):
    terms = terms_of(text, lang=lang if is_labelled else None)
    assert names(terms, 0) == set(expected.split())
    for term in terms.names:  # Each also works as a slice's word.
        assert having(pl.Series([text]), [term]).to_list() == [0]


@pytest.mark.parametrize("lang", [["en", "de"], None])
def test_a_stop_word_of_one_language_is_a_term_in_another(lang):
    terms = terms_of("They would die in the war", "Das war die Stadt und der Fluss", lang=lang)
    assert [names(terms, row) for row in (0, 1)] == [{"die", "war"}, {"stadt", "fluss"}]


def test_one_word_does_not_tell_a_language():
    assert names(terms_of("fan club", "stadium fan"), 0) == {"fan", "club"}


def test_a_phrase_is_frequent_and_crosses_no_punctuation():
    others = [f"filler{n} other{n}" for n in range(30)]
    terms = terms_of(*(f"Heat pump, prices{n}. Coal! Mine" for n in range(3)), *others, lang="en")
    assert [name for name in terms.names if " " in name] == ["heat pump"]


def test_copies_count_once_towards_distinctive_terms_and_typical_posts():
    group = [f"glacier melts{n} north{n}" for n in range(8)]
    group += [f"@user{n} Buy cheap pills https://a.org/{n}" for n in range(50)]
    terms = terms_of(*group, *(f"football{n} match" for n in range(40)), lang="en")
    rows = np.arange(len(group))
    assert terms.distinctive(rows) == ["glacier"]
    assert terms.typical(rows, 3).tolist() == [0, 1, 2]


def test_corrected_tests_find_a_real_difference_and_none_between_random_halves():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in row) for row in rng.integers(2000, size=(2000, 10))]
    terms = terms_of(*(f"glacier, {text}" for text in texts[:40]), *texts[40:], lang="en")
    halves = rng.random((5, 2000)) < 0.5
    assert all(terms.distinctive(half) for half in halves)
    assert not any(terms.distinctive(half, corrected=True) for half in halves)
    assert terms.distinctive(np.arange(1000), corrected=True) == ["glacier"]


def test_posts_without_terms_have_nothing_distinctive():
    terms = terms_of(None, "", "the 🎉")
    assert terms.matrix.shape == (3, 0)
    assert terms.distinctive(np.array([0, 1])) == []
    assert terms.distinctive(np.array([0, 1]), corrected=True) == []
    assert len(terms.typical(np.array([0, 1]))) == 0


def test_keyness_is_the_signed_g_test():
    expected = chi2_contingency([[30, 70], [20, 380]], correction=False, lambda_=0).statistic
    assert keyness(np.array([30]), 100, np.array([20]), 400) == pytest.approx([expected])
    assert keyness(np.array([20]), 400, np.array([30]), 100) == pytest.approx([-expected])


def test_a_phrase_stands_in_for_its_words_and_a_singular_for_its_plural():
    counts = {"heat": 10, "pump": 9, "heat pump": 8, "coal": 9, "price": 9, "coal price": 2}
    assert without_repeats(counts | {"prices": 5}) == ["heat pump", "coal", "price"]
