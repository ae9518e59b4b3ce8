"""Fetch profiles from X by id or handle."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
lazy import polars as pl

from graph.core.clock import iso, now, parse_span, to_millis
from graph.core.errors import Problem
from workers.operations.core import Context, Queued, Request, Role, job, operation
lazy from graph.ingest.formats.times import parse_time
lazy from graph.state.x import ledger
lazy from workers.collect.x import job as collector
lazy from workers.collect.x import snowflake
lazy from workers.collect.x.links import post_id, user_id
lazy from workers.collect.x.order import TASK, Order, keep
lazy from workers.collect.x.settings import XSettings
lazy from workers.collect.x.shares import Shares

from workers.operations.collect._x import EXAMPLE, Ids, ListLimit, Percent, Profiles, Purge, Spending, fetch, submit_order


class Users(Spending):
    ids: Ids
    purge: Purge = True


@operation("POST /collect/users", Role.admin, example=EXAMPLE)
def collect_users(context: Context, request: Users) -> Queued:
    """Fetch profiles from X by id or handle. Repeating the request resumes it."""
    ids = [user_id(text, handles=True) for text in request.ids]
    return fetch(context, request, "users", ["users", "handles"], ids)
