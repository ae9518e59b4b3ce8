"""One module per format. Each lists what it reads in `FORMATS`, and is found by being here."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any


@cache
def formats(kind: type) -> list[Any]:
    """Every format of one kind from `graph.ingest.formats.reading`, in the order to try them."""
    modules = [import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
    of_kind = (form for module in modules for form in module.FORMATS if type(form) is kind)
    return sorted(of_kind, key=lambda form: form.rank)
