"""Forecasts as a user meets them: the command, REST, the notebook, the schedule and the pages."""

import io
import re

import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect

import flockgraph
from graph.core.clock import iso
from graph.core.schema import HOUR
from graph.ingest.batch import Batch
from graph.ingest.writer import write
from tests.app.web.support import SCRIPT, panel, press, settle, visit
from tests.graphs import values
from tests.ml.forecast.worlds import END, START, STEP, before, timed, world
from tests.support import empty, eventually

AT = iso(START + 390 * STEP + HOUR)


@pytest.fixture(scope="module")
def card(server, cli, api):
    empty(server)
    write(server, Batch(timed(before(world(), END))))
    with flockgraph.connect(url=str(api["admin"].base_url), token=token_of(api["admin"])) as study:
        return study.train_popularity(model="ridge", horizon="12h")


def token_of(client):
    return client.headers["Authorization"].removeprefix("Bearer ")


def test_a_training_writes_the_forecasts_of_posts_within_their_horizon(server, card):
    query = """
        MATCH (t:Tweet) WHERE t.retweet_forecast_low <= t.retweet_forecast
        RETURN t.forecast_model, count(t), count(t.like_forecast), count(t.forecast_at)
    """
    assert values(server, query) == [(card["id"], 24, 0, 24)]


def test_the_command_rest_and_the_notebook_agree(cli, api, card):
    table = f"Tweet ID;at;author_id;text;retweet\nt390;{AT};;;7\n;;a9;big news today;8\n"
    done = cli("forecast", "-", "--explain", input=table)
    rows = pl.read_csv(io.StringIO(done.stdout))
    assert (rows["retweet_input"].to_list(), rows["like"].count()) == ([7, 8], 0)
    assert "no forecast for: like, reply, quote" in done.stderr
    assert "by its author" in rows["reasons"][1]

    with flockgraph.connect(
        url=str(api["reader"].base_url), token=token_of(api["reader"])
    ) as study:
        frame = study.forecast(pd.DataFrame(rows.to_dicts()))
    for column in ("retweet", "retweet_low", "retweet_high"):
        assert frame[column].tolist() == rows[column].to_list()


def test_bad_requests(api, card):
    def status(**body):
        return api["reader"].post("/forecasts", json=body).status_code

    assert status(posts=[{"at": AT}]) == status(posts=[{"tweet_id": "t1", "at": "soon"}]) == 400
    assert status(posts=[{"tweet_id": "t1"}], write_back=True) == 403
    assert api["reader"].get("/tweets/unknown/forecast").status_code == 404


def test_from_the_rising_list_to_a_fan_and_a_draft(page, api, card):
    first = api["reader"].get("/rising").json()["forecasts"][0]
    visit(page, "/rising").locator("article a.when").first.click()
    expect(page).to_have_title(re.compile(f"Tweet {first['tweet_id']}"))
    spread = panel(page, "Spread")
    expect(spread.locator(".chart .legendtext")).to_have_text(["Retweet forecast"])
    expect(spread.locator(".stats")).to_contain_text(f"to {first['retweet_high']:.0f};")

    page.get_by_label("Draft").fill(f"big news {SCRIPT}")
    press(page, "Forecast it")
    expect(page.locator("#draft dt")).to_have_text(["Retweets"])
    settle(page)


def test_the_schedule_forecasts_a_new_post(server, card):
    post = pl.DataFrame({"id": ["new"], "author_id": ["a9"], "created_at": [END - STEP]})
    write(server, Batch(timed({"tweets": post})))
    query = "MATCH (t:Tweet {id: 'new'}) WHERE t.retweet_forecast > 0 RETURN t.forecast_model"
    assert eventually(lambda: values(server, query), 120) == [(card["id"],)]
