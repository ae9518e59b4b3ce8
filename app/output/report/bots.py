"""The tables and charts of a comparison of bot models."""

from typing import Any

from app.output.report import charts
from app.output.report.tables import NAMES, Found, Table, ordered

THESIS_ORDER = ("sage", "mlp", "belief-propagation")


def heading(found: Found) -> str:
    data = found["data"]
    how = f"the given test split, with {data['runs']} seeds"
    how = how if data["split"] == "given" else f"{data['runs']} folds"
    return (
        f"Test: {data['rows']['test']:,} labelled accounts in {how}. "
        "Each figure is the mean over those runs ± its standard deviation."
    )


def overall(found: Found) -> Table:
    models = ordered(found)
    metrics = list(models["prior"]["spread"])
    rows = [
        [
            name,
            *(f"{r['test']['overall'][m]:.3f} ± {r['spread'][m]:.3f}" for m in metrics),
            f"{r['seconds']:.0f} s" if "seconds" in r else "",
            ", ".join(r.get("lacked", ())),
        ]
        for name, r in models.items()
    ]
    return Table(["model", *(NAMES[m] for m in metrics), "training", "lacked"], rows)


def left_out(found: Found) -> Table:
    groups = found["data"]["groups"]
    rows = [
        [name, *(f"{result['left_out'][group]:.3f}" for group in groups)]
        for name, result in ordered(found).items()
        if result["left_out"] and name != "prior"
    ]
    return Table(["recall, trained without", *(f"{g} ({n:,})" for g, n in groups.items())], rows)


def verdicts(found: Found) -> list[str]:
    if not all(name in found["models"] for name in THESIS_ORDER):
        return []
    runs = zip(*(found["models"][name]["runs"] for name in THESIS_ORDER), strict=True)
    held = sum(a["auc"] > b["auc"] > c["auc"] for a, b, c in runs)
    return [
        f"The thesis's order by AUC ({', '.join(THESIS_ORDER)}) holds in {held} of "
        f"{found['data']['runs']} runs."
    ]


def roc(found: Found) -> list[charts.Chart]:
    """All models together, then each one's runs."""
    axes = ("humans called bots", "bots found")

    def line(name: str, curve: dict[str, Any]) -> charts.Chart:
        return charts.line(name, curve["false_positives"], curve["true_positives"])

    together = charts.lines(found, "bot", "false_positives", "true_positives")
    return [
        charts.chart("all runs together", *axes, together),
        *(
            charts.chart(
                name,
                *axes,
                [
                    line(f"run {number}: AUC {run['auc']:.3f}", curve)
                    for number, (run, curve) in enumerate(
                        zip(result["runs"], result["run_curves"], strict=True), 1
                    )
                ],
            )
            for name, result in ordered(found).items()
            if name != "prior"
        ),
    ]
