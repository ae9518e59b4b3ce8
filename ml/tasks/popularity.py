from math import inf

from pydantic import Field, field_validator

from graph.core.clock import iso, parse_span, to_millis
from graph.core.schema import DAY, MINUTE
from ml.core.candidate import Files
from ml.core.requests import FitRequest, Span
from ml.core.results import Card, Comparison, LiveQuality
from ml.core.task import CardWords, ReportWords, SelectionRule, Task
from ml.forecast.models import MODELS
from ml.forecast.results import COLUMNS
lazy from graph.ingest.formats.times import parse_time
lazy from graph.snapshot.files import Snapshot
lazy from ml.core.plan import Plan
lazy from ml.forecast.benchmark import ForecastBenchmark
lazy from ml.forecast.examples import examples, posts_from
lazy from ml.forecast.experiment import ForecastExperiment
lazy from ml.forecast.labels import Outcomes
lazy from ml.forecast.metrics import measure
lazy from ml.forecast.model import ForecastModel, Setup


class PopularityRequest(FitRequest):
    horizon: Span = Field("1d", description="The age at which a post's counts are forecast.")

    @field_validator("horizon")
    @classmethod
    def _in_range(cls, horizon: str) -> str:
        if not MINUTE <= parse_span(horizon) <= 3650 * DAY:
            raise ValueError("give from a minute to ten years, such as 6h or 7d")
        return horizon


class Popularity(Task):
    """How many likes, retweets, replies and quotes a post will have at a fixed age."""

    position = 2
    description = "Train, evaluate, store and activate a model of how far posts will spread."
    introduction = (
        "It forecasts a post's likes, retweets, replies and quotes. It learns from dated "
        "engagements, or else from public counts."
    )
    models = MODELS
    # With few posts, one model's lead over a mean of several is mostly luck.
    selection = SelectionRule(metrics=("skill",), preferred="stack", reserve=2)
    headlines = ("skill",)
    min_outcomes = 30
    fit_request = PopularityRequest
    key_columns, score_columns, max_score = ("tweet_id",), COLUMNS, inf
    splits, default_split = ("time",), "time"
    scoring_period = MINUTE

    def experiment(self, snapshot: Snapshot, plan: Plan) -> ForecastExperiment:
        return ForecastExperiment(snapshot, plan, plan.span("horizon") or DAY)

    def benchmark(self, snapshot: Snapshot, plan: Plan, split: str | None) -> ForecastBenchmark:
        return ForecastBenchmark(self.experiment(snapshot, plan))

    def restore(self, card: Card, files: Files) -> ForecastModel:
        model = self.models.kind(card["name"])(Setup.restore(files), card["settings"])
        model.restore(files)
        return model

    def live_quality(
        self, snapshot: Snapshot, card: Card, predictor: ForecastModel, last: LiveQuality | None
    ) -> LiveQuality | None:
        """On the posts since the `last` whose counts at the horizon are known by now."""
        since, setup = last["until"] if last else card["data"]["until"], predictor.setup
        tweets = posts_from(snapshot, to_millis(parse_time(since)))
        new = examples(snapshot, Outcomes(snapshot, tweets, setup.horizon, None), setup, setup.seed)
        if not len(new):
            return None
        return {
            "since": since,
            "until": iso(int(new.created[-1]) + 1),
            "outcomes": new.post_count,
            "metrics": measure(new, predictor.forecast(new.inputs))["overall"],
        }

    def card_words(self, card: Card, part: str) -> CardWords:
        rows = f"posts, forecast for the age of {card['data']['horizon']}"
        return CardWords.by_time(card, "posts", rows)

    def report_words(self, comparison: Comparison) -> ReportWords:
        data = comparison["data"]
        return ReportWords(
            heading=f"Test: {data['rows']['test']:,} posts from {data['test_from']} on, forecast "
            f"for the age of {data['horizon']}. Brackets hold 95% intervals.",
            remarks=[],
            footnote="MSLE is the mean of (log2(1 + forecast) − log2(1 + count))². Skill is the "
            "share of the MSLE of no growth that a model removes. Coverage is the share of counts "
            "within their 80% interval.",
            groups="By the post's age at the forecast",
        )


TASK = Popularity()
