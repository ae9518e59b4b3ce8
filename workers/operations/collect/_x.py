"""What the operations that call X share. X bills for every item, so all are an admin's."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field
lazy import polars as pl

from graph.core.errors import Problem
from workers.operations.core import Context, Queued, Request, job
lazy from graph.state.x import ledger
lazy from workers.collect.x import job as collector
lazy from workers.collect.x.order import TASK, Order, keep
lazy from workers.collect.x.settings import XSettings

EXAMPLE = {"ids": ["20"], "max_spend": 0.05}
_TERMS = (
    "X's terms bar training models on its data and publishing which accounts break its rules, "
    "unless X has agreed in writing. Only ids may be passed on, and what X removes must be "
    "deleted here too."
)


def _percent(value: float) -> float:
    if not 0 < value <= 100:
        raise Problem("--coverage is a percent of all posts; give a number above 0, up to 100.")
    return value


Percent = Annotated[float, AfterValidator(_percent)]
Ids = Annotated[list[str], Field(min_length=1, description="Ids, or links.")]
Profiles = Annotated[bool, Field(description="Also fetch each post's author, which X bills.")]
Purge = Annotated[bool, Field(description="Remove from the graph what X no longer shows.")]
ListLimit = Annotated[int | None, Field(ge=1, le=10**9, description="The most users of each list.")]


class Spending(Request):
    max_spend: float | None = Field(
        None, description="Required: the most dollars that this may cost, over all runs."
    )
    again: bool = Field(False, description="Start over, with the cap counted anew.")
    workers: int = Field(4, ge=1, le=256, description="How many calls may run at once.")


@job("collect-x")
def call_x(context: Context) -> Any:
    return collector.run(context.db, context.job)


def fetch(
    context: Context, request: Spending, command: str, endpoints: list[str], ids: list[str]
) -> Queued:
    table = pl.DataFrame({"id": ids}).unique(maintain_order=True)
    return submit_order(
        context, request, table, command=command, endpoints=endpoints, rows=table.height
    )


def submit_order(
    context: Context, request: Spending, table: pl.DataFrame | None, **more: Any
) -> Queued:
    """Check and queue an `Order` of the request's fields, `more` of them, and a table to store."""
    if not (request.max_spend and 0 < request.max_spend < 1e12):
        raise Problem("X bills for every item, so say the most to spend with --max-spend DOLLARS.")
    context.configure()
    settings = XSettings()
    order = Order(**request.model_dump(include=set(Order.model_fields)) | more, settings=settings)
    order.check()
    order.table = None if table is None else keep(table)
    if not (settings.simulated or ledger.collections(context.db)):
        context.note(_TERMS)
    return context.submit(TASK, order.model_dump())
