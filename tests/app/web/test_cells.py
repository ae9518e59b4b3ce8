from hypothesis import given
from hypothesis import strategies as st

from app.web.pages.cells import MAX_LETTERS, MAX_PIECES, Piece, pieces
from graph.query.guard.json_values import JsonNode, JsonRelationship

USER = JsonNode(labels=["User"], properties={"id": "a/b", "screen_name": "user_a"})
TAG = JsonNode(labels=["Hashtag"], properties={"tag": "sun"})
EDGE = JsonRelationship(type="LIKED")


def test_paths_and_ids_lead_to_pages():
    assert pieces("p", {"nodes": [USER, TAG], "relationships": [EDGE]}) == [
        Piece("@user_a", href="/users/a%2Fb"),
        Piece("LIKED", "tag"),
        Piece("sun"),
    ]
    assert pieces("first_tweet_id", "7") == [Piece("7", href="/tweets/7")]
    assert pieces("user_id", 2**62 + 1) == [Piece("4611686018427387905", "n")]
    assert pieces("m", {"nodes": 1}) == [Piece('{"nodes": 1}')]


@given(
    st.recursive(
        st.sampled_from([None, True, 1, 0.5, "", "x" * 900, USER, EDGE]),
        lambda inner: (
            st.lists(inner)
            | st.dictionaries(st.sampled_from(["nodes", "relationships", "labels"]), inner)
        ),
    )
)
def test_any_value_makes_a_short_cell(value):
    found = pieces("user_id", value)
    assert 0 < len(found) <= MAX_PIECES + 1
    assert all(len(piece.text) <= MAX_LETTERS + 1 for piece in found)
