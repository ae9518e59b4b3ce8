"""The comparison's charts, as Plotly's JSON by section."""

from itertools import cycle
from typing import Any

lazy from plotly.colors import qualitative

from app.output.report.tables import Found, ordered

Chart = dict[str, Any]
BARS = 15


def of(found: Found) -> dict[str, list[Chart]]:
    models = ordered(found)
    actions = list(found["models"]["prior"]["curves"])

    def calibration(action: str) -> Chart:
        traces = lines(found, action, "predicted", "observed")
        top = max(max(trace["x"]) for trace in traces)
        ideal = line("ideal", [0, top], [0, top], color="#999", dash="dot") | {"mode": "lines"}
        return chart(action, "predicted", "observed", [*traces, ideal])

    return {
        "Precision and recall": [
            chart(action, "recall", "precision", lines(found, action, "recall", "precision"))
            for action in actions
        ],
        "Calibration": [calibration(action) for action in actions],
        "Training curves": [
            chart(
                name,
                "round or epoch",
                "validation loss",
                [line(label, list(range(1, len(v) + 1)), v) for label, v in curves.items()],
            )
            for name, result in models.items()
            if any((curves := result.get("training_curves", {})).values())
        ],
        "Importance": [
            _bars(f"{name}: {action}", kind, inputs)
            for name, result in models.items()
            for action, inputs in result.get("importance", {}).items()
            for kind in ("gain", "split")
        ],
    }


def lines(found: Found, action: str, x: str, y: str) -> list[Chart]:
    """Each model's curve, in a colour that is its own throughout the report."""
    colours = dict(zip(found["models"], cycle(qualitative.Bold)))
    curves = {n: r["curves"][action] for n, r in ordered(found).items() if action in r["curves"]}
    return [line(name, c[x], c[y], color=colours[name]) for name, c in curves.items()]


def line(name: str, x: list, y: list, **style: str) -> Chart:
    mode = "lines+markers" if len(x) <= 12 else "lines"
    return {"name": name, "x": x, "y": y, "mode": mode, "line": style}


def _bars(title: str, kind: str, inputs: list[dict[str, Any]]) -> Chart:
    top = sorted(inputs, key=lambda found: found[kind])[-BARS:]
    bars = {"x": [t[kind] for t in top], "y": [t["feature"] for t in top]}
    return chart(title, kind, "", [{"type": "bar", "orientation": "h", **bars}])


def chart(title: str, x: str, y: str, traces: list[Chart]) -> Chart:
    layout = {
        "title": {"text": title},
        "xaxis": {"title": {"text": x}, "automargin": True},
        "yaxis": {"title": {"text": y}, "automargin": True},
        "margin": {"t": 40, "r": 10, "b": 40, "l": 40},
        "height": 360,
    }
    return {"data": traces, "layout": layout}
