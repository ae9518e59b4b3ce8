"""How messages, users' texts and spans read in a browser."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from app.web.pages.advice import prose
from app.web.pages.formatting import duration, linked, post_on_platform, profile_on_platform
from graph.core.clock import parse_span


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("If they are handles, add --handles.", "If they are handles, tick Handles."),
        ("add --dates day-first or", "set Dates to day-first or"),
        ('add --column id="a b" --column text=c.', 'set Columns to id="a b", text=c.'),
        ("shorten --window or raise --min-weight.", "shorten Window or raise Min weight."),
        ("It is empty; run `flockgraph load` first.", "It is empty; use the Upload page first."),
        ("`flockgraph jobs` lists them.", "The Jobs page lists them."),
        ("min_weight is not valid: too low.", "Min weight is not valid: too low."),
        # Only a terminal can do these.
        ("`flockgraph token --role admin` makes one.", "flockgraph token --role admin makes one."),
        ("load it with --study NAME", "load it with --study NAME"),
    ],
)
def test_advice_names_fields_and_pages(message, shown):
    assert prose(message).striptags() == shown


@given(st.lists(st.sampled_from(["<i>", '"', "#a", "@b", " ", "https://c.d/", "&", "…", "`"])))
def test_no_text_becomes_markup(pieces):
    text = "".join(pieces)
    assert Markup(re.sub("<a [^<>]*>|</a>", "", linked(text))).unescape() == text
    assert "<i>" not in linked(text) + prose(text)


def test_links_end_where_their_address_does():
    text = "(https://a.org/x_(y)), https://t.co/cu… a@b.org #1 #हिन्दी @ann.bsky.social."
    links = ["https://a.org/x_(y)", "#हिन्दी", "@ann.bsky.social"]
    assert re.findall(">([^<]+)</a>", linked(text)) == links


def test_made_up_ids_lead_to_no_platform():
    assert post_on_platform("17") is post_on_platform("stand-in:1290000000000000001") is None
    assert profile_on_platform("12", "user_12") is profile_on_platform("u12", "ann") is None
    assert profile_on_platform("@ann", "Ann") == ("X", "https://x.com/ann")


@pytest.mark.parametrize("seconds", [0.5, 60, 300, 5400, 7 * 86_400, 1200 * 86_400])
def test_a_span_can_be_typed_as_it_is_printed(seconds):
    assert parse_span(duration(seconds)) == seconds * 1000
