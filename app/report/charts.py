"""The comparison's charts, as Plotly's JSON by section."""

from itertools import cycle
from typing import Any

from plotly.colors import qualitative

from app.report.tables import Found, ordered

Chart = dict[str, Any]
BARS = 15


def of(found: Found) -> dict[str, list[Chart]]:
    models = ordered(found)
    colours = dict(zip(found["models"], cycle(qualitative.Bold)))
    actions = list(found["models"]["prior"]["curves"])

    def lines(action: str, x: str, y: str) -> list[Chart]:
        curves = {name: r["curves"][action] for name, r in models.items() if action in r["curves"]}
        return [_line(name, c[x], c[y], color=colours[name]) for name, c in curves.items()]

    def calibration(action: str) -> Chart:
        traces = lines(action, "predicted", "observed")
        top = max(max(trace["x"]) for trace in traces)
        ideal = _line("ideal", [0, top], [0, top], color="#999", dash="dot") | {"mode": "lines"}
        return _chart(action, "predicted", "observed", [*traces, ideal])

    return {
        "Precision and recall": [
            _chart(action, "recall", "precision", lines(action, "recall", "precision"))
            for action in actions
        ],
        "Calibration": [calibration(action) for action in actions],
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
            _bars(f"{name}: {action}", kind, inputs)
            for name, result in models.items()
            for action, inputs in result.get("importance", {}).items()
            for kind in ("gain", "split")
        ],
    }


def _line(name: str, x: list, y: list, **line: str) -> Chart:
    mode = "lines+markers" if len(x) <= 12 else "lines"
    return {"name": name, "x": x, "y": y, "mode": mode, "line": line}


def _bars(title: str, kind: str, inputs: list[dict[str, Any]]) -> Chart:
    top = sorted(inputs, key=lambda found: found[kind])[-BARS:]
    bars = {"x": [t[kind] for t in top], "y": [t["feature"] for t in top]}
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
