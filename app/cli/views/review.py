from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import polars as pl

from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import Out, bars, file_option, note, one_line, print_json, print_records, print_table, require_folder, text_or_stdin
from graph.core.errors import Problem
from workers.operations.review import ReviewQueue, review_queue


@prints(review_queue)
def _list(queue: ReviewQueue) -> None:
    if accounts := queue["accounts"]:
        print_records(list(accounts[0]), accounts)
        note("Label them on the workbench's review page, or load a table of user_id, label.")
    else:
        note("There is no unlabelled account to review.")
