"""The slice of a page, which lives in its address under the names of the fields of `Slice`."""

from typing import Any
from urllib.parse import urlencode

from flask import g, request

from app.web.calls import in_query
from app.web.pages.site import from_address, site
from app.web.state import state
from graph.core.errors import Problem
from graph.snapshot.slice import Filters, Slice, described, filters_in, phrases
from graph.state import saved_slices

site.record_once(lambda setup: setup.app.jinja_env.globals.update(slice_fields=Slice.model_fields))
for function in (described, filters_in, phrases):
    site.add_app_template_filter(function)


def current_slice() -> Slice:
    """The slice in the address, with the filters of any saved slice that it names."""
    return from_address(Slice).expanded(state().db)


@site.app_template_global()
def slice_in_address() -> Filters:
    """The filters as they were typed, so that the bar can show and mend those that are wrong."""
    if "slice" not in g:
        typed = in_query(Slice).items()
        g.slice = filters_in({name: value for name, value in typed if value not in ("", [""])})
    return g.slice


@site.app_template_global()
def sliced(path: str = "", of: Filters | None = None, /, **changes: Any) -> str:
    """The address of `path`, by default this page's, with the page's slice or that `of` a result.

    `changes` are filters that replace the slice's, None to drop one, or other parameters.
    """
    values = (slice_in_address() if of is None else filters_in(of)) | changes
    query = urlencode({name: v for name, v in values.items() if v not in (None, [])}, doseq=True)
    # Our script adds the page's slice to any link without one, and `slice=` says "none".
    is_whole = slice_in_address() and not filters_in(values)
    query = "&".join(filter(None, (query, "slice=" if is_whole else "")))
    return (path or request.path) + (f"?{query}" if query else "")


@site.app_template_global()
def saved_slice_filters() -> dict[str, Filters]:
    try:
        return saved_slices.listed(state().db)
    except Problem:  # The page that says that Neo4j is down has the bar too.
        return {}
