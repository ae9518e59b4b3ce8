"""The pair engine as a task: which of the actions a reader takes on a tweet."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from graph.core.clock import iso, to_millis
from ml.core.candidate import Files, within
from ml.core.requests import FitRequest, Span
from ml.core.results import Card, Comparison, LiveQuality
from ml.core.task import CardWords, ReportWords, Task
from ml.link.models import MODELS
lazy from graph.ingest.formats.times import parse_time
lazy from graph.snapshot.files import Snapshot
lazy from ml.core.plan import Plan
lazy from ml.link.audience.ranker import AudienceRanker
lazy from ml.link.benchmark import PairBenchmark
lazy from ml.link.experiment import PairExperiment
lazy from ml.link.metrics import measure
lazy from ml.link.model import PairModel, Setup
lazy from ml.link.splits import END, outcomes_from, retraining_cutoff


class PairRequest(FitRequest):
    live: Span | None = Field(None, description="How long a tweet stays live, such as 1d.")
    outcome_window: Span | None = Field(None, description="How long an outcome stays open.")


class PairTask(Task):
    models = MODELS
    headlines = ("rce", "mrr")
    fit_request = PairRequest
    key_columns, score_columns = ("user_id", "tweet_id"), ("like", "retweet", "reply", "quote")
    splits, default_split = ("time", "random-edge", "disjoint"), "time"
    file_settings: ClassVar[Mapping[str, str]] = {
        "glove": "Word vectors for edge-sage, in GloVe's text format."
    }

    def experiment(self, snapshot: Snapshot, plan: Plan) -> PairExperiment:
        return PairExperiment(snapshot, plan)

    def benchmark(self, snapshot: Snapshot, plan: Plan, split: str | None) -> PairBenchmark:
        return PairBenchmark(PairExperiment(snapshot, plan, split or "time"))

    def restore(self, card: Card, files: Files) -> PairModel:
        setup = replace(Setup(**card["setup"]), actions=tuple(card["setup"]["actions"]))
        model = self.models.kind(card["name"])(setup, card["settings"])
        model.restore(files)
        if audience := within(files, "audience"):
            model.audience = AudienceRanker.restore(setup, audience)
        return model

    def live_quality(
        self, snapshot: Snapshot, card: Card, predictor: PairModel, last: LiveQuality | None
    ) -> LiveQuality | None:
        """On the outcomes since the `last`. By the time rules, the scores are those served."""
        data, calibrated = card["data"], card["calibrated"]
        since = last["until"] if last else data["until"]
        start = to_millis(parse_time(since))
        window = data["outcome_window_seconds" if calibrated else "live_window_seconds"]
        outcomes = outcomes_from(snapshot, Plan(), start, round(window * 1000), calibrated)
        examples = outcomes.examples(start, END, testing=True)
        if not len(examples):
            return None
        scores = predictor.predict(snapshot, examples.pairs)
        return {
            "since": since,
            "until": iso(int(outcomes.times[-1]) + 1),
            "outcomes": examples.query_count(),
            "metrics": measure(examples, scores, calibrated).get("overall", {}),
        }

    def retraining_cutoff(self, snapshot: Snapshot, active: Card) -> int | None:
        return retraining_cutoff(snapshot, to_millis(parse_time(active["data"]["until"])))

    def card_words(self, card: Card, part: str) -> CardWords:
        rows = f"{_rows_are(card['calibrated'])} from {card['data'][f'{part}_from']} on"
        return CardWords.by_time(card, "rows", rows)

    def report_words(self, comparison: Comparison) -> ReportWords:
        data, calibrated = comparison["data"], comparison["calibrated"]
        by_time = data["split"] == "time"
        how = f"from {data['test_from']} on" if by_time else f"by the {data['split']} split"
        return ReportWords(
            heading=f"Test: {data['rows']['test']:,} {_rows_are(calibrated)}, held out {how}. "
            "Brackets hold 95% intervals.",
            remarks=[
                f"The data runs from {data['since']} until {data['until']}, and the seed is "
                f"{comparison['seed']}."
            ],
            footnote="PR-AUC is the trapezoid area that the papers report. A constant scores about "
            "0.5 on it, so prefer AP."
            if calibrated
            else "The curves are over sampled rows, so their heights depend on how many tweets "
            "were sampled.",
            groups="By the author's followers and the reader's history",
        )


def _rows_are(calibrated: bool) -> str:
    return "impressions" if calibrated else "rows of engagements and live tweets"
