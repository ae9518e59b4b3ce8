"""A comparison's charts, as Plotly's JSON."""

from itertools import cycle
from typing import Any

lazy from plotly.colors import qualitative

from app.output.report.tables import BASE_RATE, ranked
lazy from ml.core.results import Comparison

Chart = dict[str, Any]
BARS = 15
_ROC = ("false_positives", "true_positives")


def sections(comparison: Comparison, roc_axes: tuple[str, str] | None) -> dict[str, list[Chart]]:
    """The charts under each heading. ROC curves need the titles of their axes."""
    _, models = ranked(comparison)
    targets = list(models[BASE_RATE]["curves"])
    colours = dict(zip(comparison["models"], cycle(qualitative.Bold)))

    def lines(target: str, x: str, y: str) -> list[Chart]:
        """Each model's curve, in one colour throughout the report."""
        curves = {n: r["curves"][target] for n, r in models.items() if target in r["curves"]}
        return [_line(name, c[x], c[y], color=colours[name]) for name, c in curves.items()]

    def calibration(target: str) -> Chart:
        traces = lines(target, "predicted", "observed")
        top = max(max(trace["x"]) for trace in traces)
        ideal = _line("ideal", [0, top], [0, top], color="#999", dash="dot") | {"mode": "lines"}
        return _chart(target, "predicted", "observed", [*traces, ideal])

    roc = []
    if roc_axes:
        roc = [_chart(f"{t}, all runs together", *roc_axes, lines(t, *_ROC)) for t in targets]
        by_run = {n: r for n, r in models.items() if n != BASE_RATE and "run_curves" in r}
        roc += [_chart(name, *roc_axes, _runs(result)) for name, result in by_run.items()]
    return {
        "ROC": roc,
        "Precision and recall": [
            _chart(target, "recall", "precision", lines(target, "recall", "precision"))
            for target in targets
        ],
        "Calibration": [calibration(target) for target in targets],
        "Training curves": [
            _chart(
                name,
                "round or epoch",
                "validation loss",
                [_line(label, list(range(1, len(v) + 1)), v) for label, v in curves.items()],
            )
            for name, result in models.items()
            if any((curves := result.get("training_curves", {})).values())
        ],
        "Importance": [
            _bars(f"{name}: {target}", kind, inputs)
            for name, result in models.items()
            for target, inputs in result.get("importance", {}).items()
            for kind in ("gain", "split")
        ],
    }


def _runs(result: dict[str, Any]) -> list[Chart]:
    """One model's ROC curve in each run."""
    runs = enumerate(zip(result["runs"], result["run_curves"], strict=True), 1)
    return [
        _line(f"run {number}: AUC {metrics['auc']:.3f}", curve[_ROC[0]], curve[_ROC[1]])
        for number, (metrics, curve) in runs
    ]


def _line(name: str, x: list, y: list, **style: str) -> Chart:
    mode = "lines+markers" if len(x) <= 12 else "lines"
    return {"name": name, "x": x, "y": y, "mode": mode, "line": style}


def _bars(title: str, kind: str, inputs: list[dict[str, Any]]) -> Chart:
    top = sorted(inputs, key=lambda row: row[kind])[-BARS:]
    bars = {"x": [row[kind] for row in top], "y": [row["feature"] for row in top]}
    return _chart(title, kind, "", [{"type": "bar", "orientation": "h", **bars}])


def _chart(title: str, x: str, y: str, traces: list[Chart]) -> Chart:
    layout = {
        "title": {"text": title},
        "xaxis": {"title": {"text": x}, "automargin": True},
        "yaxis": {"title": {"text": y}, "automargin": True},
        "margin": {"t": 40, "r": 10, "b": 40, "l": 40},
        "height": 360,
    }
    return {"data": traces, "layout": layout}
