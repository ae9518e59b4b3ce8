"""Two slices side by side."""

from flask import request

from app.web.calls import run
from app.web.pages import charts
from app.web.pages.site import Values, from_address, page
from graph.core.errors import NotReady
from workers.operations.analyze.compare import compare_communities, compare_slices
from workers.operations.core import Operation

# The rows of each list, of which a page shows ten; and the communities of each side in the chart.
ROWS, DRAWN = 200, 10
# The flows between counterparts, and the others.
STRONG, FAINT = "rgba(59, 111, 212, .5)", "rgba(128, 140, 160, .14)"


@page("/compare", "compare.html")
def compare() -> Values:
    return {
        "networks": compare_communities.request.model_json_schema()["properties"]["network"]["enum"]
    }


@page("/parts/comparison", "parts/comparison.html")
def sides() -> Values:
    result = _answer(compare_slices)
    timelines = {"a": result["a"]["timeline"], "b": result["b"]["timeline"]}
    drawn = {side: charts.bars(one["at"], one["counts"]) for side, one in timelines.items()}
    return {"result": result, "charts": drawn}


@page("/parts/community-changes", "parts/community_changes.html")
def community_changes() -> Values:
    try:
        changes = _answer(compare_communities)
    except NotReady as error:
        return {"missing": str(error)}
    flows = [flow for flow in changes["flows"] if max(flow["a"], flow["b"]) < DRAWN]
    main = {(one["community"], b) for one in changes["a"] for b in one["counterparts"]}
    main |= {(a, one["community"]) for one in changes["b"] for a in one["counterparts"]}
    colours = [colour for colour in (charts.BLUE, charts.COLOURS["quote"]) for _ in range(DRAWN)]
    sankey = {
        "type": "sankey",
        "node": {
            "label": [f"{side}{number}" for side in "AB" for number in range(DRAWN)],
            "color": colours,
            "line": {"width": 0},
            "pad": 10,
        },
        "link": {
            "source": [flow["a"] for flow in flows],
            "target": [DRAWN + flow["b"] for flow in flows],
            "value": [flow["accounts"] for flow in flows],
            "color": [STRONG if (flow["a"], flow["b"]) in main else FAINT for flow in flows],
        },
        "valueformat": "d",
        "textfont": {"shadow": "none"},
    }
    chart = charts.figure([sankey] if flows else [], hovermode="closest")
    return {"changes": changes, "chart": chart | {"rows": changes["flows"]}}


def _answer[Result](operation: Operation[Result]) -> Result:
    """The result for the sides in the address, with every row if a list is being downloaded."""
    limit = 10**9 if "csv" in request.args else ROWS
    return run(operation, from_address(operation.request).model_copy(update={"limit": limit}))
