"""Labels, time rules and answers of the task popularity, on simulated posts and without servers."""

import numpy as np
import polars as pl
import pytest

from app.output import report
from examples.simulated.snapshots import snapshot_from
from graph.core.errors import NotReady
from graph.core.schema import DAY, HOUR
from ml.core.evaluation import evaluate
from ml.core.plan import Plan
from ml.core.selection import Trials
from ml.core.training import train
from ml.forecast.examples import posts_from
from ml.forecast.forecaster import REQUEST, Forecaster
from ml.forecast.intervals import growth_to, with_interval
from ml.forecast.labels import Outcomes
from ml.forecast.results import COLUMNS
from ml.tasks.popularity import TASK
from tests.ml.forecast.worlds import END, QUICK, START, STEP, before, scraped, timed, world

UNTIL = START + 280 * STEP
TABLES = world()
RETWEETS = TABLES["engagements"]


def snapshot_of(tables):
    return snapshot_from(timed(tables))


def tuned(snapshot):
    experiment = TASK.experiment(snapshot, Plan(until=UNTIL))
    trials = Trials(TASK, experiment, QUICK, lambda step: None)
    trials.tune(TASK.models.names(), None)
    assert trials.skipped == {}
    return {name: trial.model for name, trial in trials.tuned.items()}


def ask(snapshot, model, *rows, explain=False):
    return Forecaster(snapshot, model).forecast(pl.DataFrame(rows, REQUEST), explain=explain)


def aged(post, age):
    return {"tweet_id": f"t{post}", "at": START + post * STEP + age}


def retweets(post, age):
    return RETWEETS.filter(pl.col("at") < aged(post, age)["at"], tweet_id=f"t{post}").height


def outcomes_of(tables, until=None):
    snapshot = snapshot_of(tables)
    return Outcomes(snapshot, posts_from(snapshot, None, until), DAY, until)


@pytest.fixture(scope="module")
def graph():
    return snapshot_of(TABLES)


@pytest.fixture(scope="module")
def models(graph):
    return tuned(graph)


@pytest.fixture(scope="module")
def scrape():
    """Undated likes, and a model of them."""
    snapshot = snapshot_of(scraped(TABLES))
    return snapshot, *train(TASK, snapshot, Plan("ridge"))


def test_no_horizon_passes_until():
    outcomes = outcomes_of(TABLES, UNTIL)
    labels = outcomes.labels("retweet", outcomes.targets()["retweet"])
    assert labels[:231].tolist() == [retweets(post, DAY) for post in range(231)]
    assert np.isnan(labels[232:]).all()


def test_later_events_change_no_model(models):
    for name, model in tuned(snapshot_of(before(TABLES, UNTIL))).items():
        assert model.dump() == models[name].dump(), name


def test_events_from_at_on_change_no_forecast(graph, models):
    at = RETWEETS.filter(pl.col("at") > START + 300 * STEP)["at"].min()
    rows = [{"tweet_id": f"t{post}", "at": at} for post in range(240, 301)]
    rows.append({"author_id": "a9", "text": "news", "at": at})
    earlier = snapshot_of(before(TABLES, at))
    for name, model in models.items():
        assert ask(earlier, model, *rows).equals(ask(graph, model, *rows)), name


def test_a_stored_model_gives_the_same_forecasts_in_any_order(graph, models):
    rows = [aged(post, post * 200_000) for post in range(300, 340)]
    for name, model in models.items():
        restored = TASK.restore({"name": name, "settings": {}}, model.dump())
        assert ask(graph, restored, *rows[::-1]).reverse().equals(ask(graph, model, *rows)), name
        assert ask(graph, restored).is_empty()


def test_forecasts_beat_the_baselines_and_their_intervals_hold(graph, models):
    experiment = TASK.experiment(graph, Plan(until=UNTIL))
    test = {n: experiment.measure(experiment.test_scores(m))["retweet"] for n, m in models.items()}
    assert test["stack"]["msle"] < 0.8 * test["log-linear"]["msle"] < test["no-growth"]["msle"]
    assert 0.72 < test["stack"]["coverage"] < 0.9


def test_a_forecast_is_never_below_what_has_happened(graph, models):
    asked = [(post, age) for post in range(300, 330) for age in (0, HOUR, DAY - 1)]
    so_far = pl.Series([retweets(*pair) for pair in asked])
    for model in models.values():
        rows = ask(graph, model, *(aged(*pair) for pair in asked))
        assert rows["retweet_so_far"].to_list() == so_far.to_list()
        assert (so_far <= rows["retweet_low"]).all()
        assert rows["retweet"].is_between(rows["retweet_low"], rows["retweet_high"]).all()
        assert rows["like"].is_null().all()


def test_an_interval_has_whole_ends_and_room_above_any_forecast_of_growth():
    # Errors that would put the upper end below the forecast, as where most posts get no more.
    knots, so_far = [[0], [-9], [-1]], np.array([0, 2, 2])
    counts = with_interval(growth_to(np.array([0.35, 3.4, 2]), so_far), so_far, knots)
    np.testing.assert_allclose(counts, [[0.35, 0, 1], [3.4, 2, 4], [2, 2, 2]])


def test_rows_without_a_plain_forecast_say_why(graph, models):
    rows = [aged(300, 2 * DAY), aged(300, -1), {"tweet_id": "unknown"}]
    past, early, unknown = ask(graph, models["stack"], *rows).to_dicts()
    assert {past[c] for c in COLUMNS if "retweet" in c} == {retweets(300, DAY)}
    assert "past its horizon" in past["note"]
    assert (early["retweet"], "before it was posted" in early["note"]) == (None, True)
    assert (unknown["retweet"], unknown["note"]) == (None, "The post is not in the graph.")


def test_the_pace_of_a_fast_post_is_its_first_reason(graph, models):
    post = max(range(290, 400), key=lambda post: retweets(post, 2 * HOUR))
    (reasons,) = ask(graph, models["ridge"], aged(post, 2 * HOUR), explain=True)["reasons"]
    first = reasons["retweet"][0]
    assert first["factor"] > 2
    assert f"its pace (retweets after 2 hours: {retweets(post, 2 * HOUR)}," in first["text"]


def test_rising_posts_are_within_their_horizon_and_have_most_to_come(graph, models):
    rows = Forecaster(graph, models["ridge"]).rising(START + 350 * STEP)
    assert set(rows["tweet_id"]) == {f"t{post}" for post in range(303, 350)}
    assert (rows["retweet"] - rows["retweet_so_far"]).is_sorted(descending=True)


def test_public_counts_teach_what_wording_and_authors_do(scrape):
    snapshot, card, model = scrape
    assert card["data"]["labels"] == {"like": "public counts"}
    assert "no forecast for: retweet, reply, quote." in card["notes"][-1]
    drafts = [("a9", "big news today"), ("a9", "big nap  today"), ("a0", "big nap  today")]
    rows = ask(snapshot, model, *({"author_id": a, "text": text} for a, text in drafts))
    news, nap, unpopular = rows["like"]
    assert news > 1.5 * nap > 3 * unpopular


def test_own_counts_reach_no_earlier_forecast(scrape):
    _, _, model = scrape
    rows, tweets = [aged(390, 0), aged(390, HOUR)], TABLES["tweets"]
    expected = ask(snapshot_of({"tweets": tweets}), model, *rows)
    for at in (None, rows[1]["at"] + 1):
        counted = tweets.with_columns(
            like_count=pl.lit(900, pl.Int64), observed_at=pl.lit(at, pl.Int64)
        )
        snapshot = snapshot_of({"tweets": counted})
        assert ask(snapshot, model, *rows).equals(expected)
        assert ask(snapshot, model, {"tweet_id": "t390"})["like_low"][0] >= 900


def test_an_early_public_count_corrects_the_forecast(scrape):
    _, _, model = scrape
    tweets = TABLES["tweets"].with_columns(observed_at=pl.col("created_at") + HOUR)
    none, many = (
        ask(
            snapshot_of({"tweets": tweets.with_columns(like_count=pl.lit(count, pl.Int64))}),
            model,
            aged(390, HOUR),
            explain=True,
        ).row(0, named=True)
        for count in (0, 200)
    )
    assert none["like_high"] < 200 == many["like_so_far"] < many["like_low"] < many["like"]
    assert many["reasons"]["like"][0]["text"].endswith("its latest public count (likes: 200)")


def test_a_count_is_moved_from_its_age_to_the_horizon():
    ages = np.random.default_rng(0).choice([1, 2, 4, 12, 96], 400) * HOUR
    tweets = TABLES["tweets"].with_columns(
        observed_at=pl.col("created_at") + ages,
        like_count=(1000 * ages / (ages + 6 * HOUR)).round().astype(int),
    )
    outcomes = outcomes_of({"tweets": tweets})
    labels = outcomes.labels("like", outcomes.targets()["like"])
    assert np.isnan(labels[ages < 12 * HOUR]).all()
    assert labels[ages >= 12 * HOUR] == pytest.approx(800, abs=2)


@pytest.mark.parametrize(("kept", "from_counts"), [(1, False), (5, True)])
def test_engagements_are_the_labels_only_where_they_are_complete(kept, from_counts):
    tweets = scraped(TABLES, END)["tweets"].rename({"like_count": "retweet_count"})
    targets = outcomes_of({"tweets": tweets, "engagements": RETWEETS.gather_every(kept)}).targets()
    assert {action: t.from_counts for action, t in targets.items()} == {"retweet": from_counts}


def test_counts_from_after_until_teach_nothing():
    with pytest.raises(NotReady, match="before --until"):
        TASK.experiment(snapshot_of(scraped(TABLES, END)), Plan(until=UNTIL))


def test_a_challenger_is_judged_on_newer_posts_and_so_is_live_quality(graph, models):
    card, _ = train(TASK, graph, Plan("ridge"), champion=models["prior"])
    assert card["challenge"]["won"]
    assert card["challenge"]["outcomes"] == card["data"]["rows"]["test"]
    card, model = train(TASK, graph, Plan("log-linear", until=UNTIL))
    quality = TASK.live_quality(graph, card, model, None)
    assert quality["metrics"] == card["metrics"]["test"]["log-linear"]["overall"]
    assert TASK.live_quality(graph, card, model, quality) is None


def test_outside_forecasts_are_compared_on_the_same_rows(graph):
    plan = Plan(until=UNTIL)
    truth = TASK.benchmark(graph, plan, None).rows
    outside = truth.with_columns(pl.lit(None, float).alias(c) for c in COLUMNS if "_" in c)
    comparison, _ = evaluate(TASK, graph, plan, ["prior"], outside=outside)
    tables = report.contents(comparison).tables
    assert tables[""].rows[0][:2] == ["outside", "0.000 [0.000, 0.000]"]
    assert tables["By the post's age at the forecast"].rows[0][0] == "when posted"
