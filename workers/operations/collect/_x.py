"""What the operations that call X share. X bills for every item, so all are an admin's."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field
lazy import polars as pl

from graph.core.clock import now, to_millis
from graph.core.errors import Problem
from workers.operations.core import Context, Queued, Request, job
lazy from graph.ingest.formats.times import parse_time
lazy from graph.state.x import ledger
lazy from workers.collect.x import job as collector
lazy from workers.collect.x.estimates import Estimate, estimate, in_words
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


class Posts(Spending):
    since: str | None = Field(None, description="Only posts from this time on.")
    until: str | None = Field(None, description="Only posts from before this time.")
    limit: int | None = Field(None, ge=1, le=10**9, description="Only so many of the newest posts.")
    profiles: Profiles = True
    count: bool = Field(False, description="Only give the number of posts and their price.")


job("collect-x")(lambda context: collector.run(context.db, context.job))


def fetch(
    context: Context, request: Spending, command: str, endpoints: list[str], ids: list[str]
) -> Queued:
    table = pl.DataFrame({"id": ids}).unique(maintain_order=True)
    return submit_order(
        context, request, table, command=command, endpoints=endpoints, rows=table.height
    )


def fetch_posts(context: Context, request: Posts, ids: list[str], **more: Any) -> Estimate | Queued:
    """Say how many posts a search or the timelines of `ids` have, and then queue their fetching."""
    since, until = (at and to_millis(parse_time(at)) for at in (request.since, request.until))
    if since and since >= (until or now()):
        raise Problem("--since must be in the past, and before --until.")
    table = pl.DataFrame({"id": ids}).unique(maintain_order=True)
    # X refuses an end in the future.
    period = {"since": since or None, "until": until if until and until < now() else None}
    order = _order(context, request, table, rows=table.height, **period, **more)
    if request.count or not ledger.is_begun(context.db, order.collection):
        found = estimate(context.db, order)
        if request.count:
            return found
        context.note(in_words(found))
    return context.submit(TASK, order.model_dump())


def submit_order(
    context: Context, request: Spending, table: pl.DataFrame | None, **more: Any
) -> Queued:
    return context.submit(TASK, _order(context, request, table, **more).model_dump())


def _order(context: Context, request: Spending, table: pl.DataFrame | None, **more: Any) -> Order:
    """A checked `Order` of the request's fields, `more` of them, and a table to store."""
    if not (request.max_spend and 0 < request.max_spend < 1e12):
        raise Problem("X bills for every item, so say the most to spend with --max-spend DOLLARS.")
    context.configure()
    settings = XSettings()
    order = Order(**request.model_dump(include=set(Order.model_fields)) | more, settings=settings)
    order.check()
    order.table = None if table is None else keep(table)
    if not (settings.simulated or ledger.collections(context.db)):
        context.note(_TERMS)
    return order
