"""Read the name of one side of a comparison as a slice."""

import re
from collections.abc import Container
from contextlib import suppress

lazy from dateutil.parser import isoparse
lazy from dateutil.relativedelta import relativedelta

from graph.core.errors import NotFound
from graph.snapshot.slice import Filters, Slice

# A year, a month or a day.
_PERIOD = re.compile(r"[12]\d{3}(-(0[1-9]|1[0-2])(-[0-3]\d)?)?")


def filters_of(side: str, saved: Container[str]) -> Filters:
    """A saved slice's name, `#tag`, `filter=value`, a year, month or day, or `FROM..TO`."""
    side = side.strip()
    if side in saved:
        return {"slice": side}
    if side.startswith(("#", "＃")):
        return {"hashtags": side}
    name, _, value = side.partition("=")
    if value and (fields := {name, f"{name}s"} & Slice.model_fields.keys()):
        return {fields.pop(): value}
    first, dots, last = (part.strip() for part in side.partition(".."))
    if not (_PERIOD.fullmatch(side) or (dots and (first or last))):
        raise NotFound(
            f"{side[:80]!r} is no saved slice; name one, or write a side like 2019, 2019-07, "
            "2019-07-08..2019-07-10, '#tag' or lang=fr."
        )
    return {"since": _bound(first, 0), "until": _bound(last if dots else first, 1)}


def _bound(time: str, later: int) -> str | None:
    """The start of a year, month or day, or of one that much `later`. Any other time stays."""
    if _PERIOD.fullmatch(time):
        unit = ("years", "months", "days")[time.count("-")]
        with suppress(ValueError):  # The slice will say what is wrong with such a day.
            return f"{isoparse(time) + relativedelta(**{unit: later}):%Y-%m-%d}"  # type: ignore[arg-type]
    return time or None
