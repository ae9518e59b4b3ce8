from hypothesis import given, settings
from hypothesis import strategies as st

from graph.core.schema import DAY
from graph.ingest.fields import merge

observation = st.fixed_dictionaries(
    {
        "observed_at": st.sampled_from([None, -1, 0, 5, DAY, DAY + 5]),
        "name": st.sampled_from([None, "a", "b", "a…"]),
        "followers_count": st.sampled_from([None, 0, 1, 2]),
        "listed_count": st.sampled_from([None, 3, 4]),
        "verified": st.sampled_from([None, True, False]),
    }
)


def stored(merged):
    return {name: value for name, value in merged.items() if value is not None}


@settings(max_examples=500)
@given(st.lists(observation, min_size=1, max_size=7), st.randoms())
def test_one_at_a_time_in_any_order_equals_all_at_once(observations, random):
    node = {}
    for seen in random.sample(observations * 2, 2 * len(observations)):
        node = stored(merge("User", node, [seen]))
    assert node == stored(merge("User", {}, observations))


def test_a_tie_goes_to_the_greater_value_but_not_to_a_text_cut_short():
    assert merge("Tweet", {"text": "abc"}, [{"text": "abd"}])["text"] == "abd"
    assert merge("Tweet", {"text": "abcdef"}, [{"text": "abc…"}])["text"] == "abcdef"


def test_a_later_poorer_record_does_not_turn_a_reply_into_a_post():
    assert (
        merge("Tweet", {"type": "reply"}, [{"type": "post", "observed_at": 9}])["type"] == "reply"
    )
