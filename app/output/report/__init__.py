"""Reports as one self-contained HTML file: a comparison of models, or a slice's findings."""

from typing import Any, NamedTuple

lazy from jinja2 import Environment, PackageLoader
lazy from plotly.offline import get_plotlyjs

from app.output import text_tables
from app.output.colours import community_colour
from app.output.methods import HITS
from app.output.report import charts, tables
from app.output.report.tables import Table
lazy from ml import tasks
lazy from ml.core.results import Comparison
lazy from workers.export.findings import Findings


class Contents(NamedTuple):
    title: str
    heading: str
    # By their titles; the first has none.
    tables: dict[str, Table]
    remarks: list[str]


def contents(comparison: Comparison) -> Contents:
    """The text and tables of a report. A table that the results have no figures for is left out."""
    task = tasks.get(comparison["task"])
    words, (metric, models) = task.report_words(comparison), tables.ranked(comparison)
    groups = comparison["data"]["groups"]
    titled = [
        ("", tables.overall(models)),
        ("Among all candidates", tables.whole_lists(comparison)),
        ("By action", tables.by_action(models, metric)),
        (words.groups, tables.by_group(models, metric, groups)),
        (words.groups, tables.left_out(models, groups)),
        ("The papers' own figures", tables.paper_metrics(models)),
    ]
    if matrix := models[comparison["best"]].get("confusion"):
        titled.append((f"Confusion matrix of {comparison['best']}", tables.confusion(matrix)))
    choice = f"Validation data alone would choose {comparison['best']}."
    return Contents(
        f"{task.noun.capitalize()} models compared",
        words.heading,
        {title: table for title, table in titled if table.rows},
        [choice, *words.remarks, *tables.remarks(comparison)],
    )


def render(comparison: Comparison) -> str:
    """The report as HTML, with its scripts inside it."""
    words = tasks.get(comparison["task"]).report_words(comparison)
    return _rendered(
        "page.html",
        **contents(comparison)._asdict(),
        footnote=words.footnote,
        charts=charts.sections(comparison, words.roc_axes),
        plotly=get_plotlyjs(),
    )


def render_findings(findings: Findings) -> str:
    tools = {"listing": text_tables.listing, "contents": text_tables.contents, "hits": HITS}
    return _rendered("findings.html", title="Findings", **findings, **tools)


def _rendered(template: str, **values: Any) -> str:
    jinja = Environment(loader=PackageLoader(__name__, ""), autoescape=True)
    for function in (text_tables.counted, text_tables.figure, community_colour):
        jinja.filters[function.__name__] = function
    return jinja.get_template(template).render(values)
