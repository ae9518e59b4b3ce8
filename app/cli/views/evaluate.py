from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.calls import Call, result_of
from app.cli.commands import view
from app.cli.common import file_option, note, output_option, print_json
from app.cli.reports import print_comparison
from app.cli.views.train import file_options, store_files
from graph.core.errors import Problem
from ml import tasks
from workers.operations.evaluate import EVALUATIONS, evaluate_labels, job_report
from workers.operations.train import labelled_task
lazy from app.cli.tables import write_rows
lazy from app.output import report as html
lazy from app.stack import servers
lazy from graph.core.clock import iso
lazy from graph.ingest.formats.whole_table import read_table
lazy from workers.learning import batch

FIRST_TASK = next(iter(EVALUATIONS))
TaskName: Any = Annotated[
    str, typer.Argument(help=f"{', '.join(EVALUATIONS)}, or a task of your labels.")
]


@view(*EVALUATIONS.values(), evaluate_labels, **file_options(*tasks.every()))
def _evaluate(
    call: Call,
    task: TaskName = FIRST_TASK,
    report: Annotated[Path | None, output_option("Write the HTML report here.")] = None,
    rows: Annotated[
        Path | None, output_option("Write the test rows and their labels here, as CSV.")
    ] = None,
    predictions: Annotated[
        Path | None, file_option("An outside model's scores for those rows.")
    ] = None,
    **files: Path | None,
) -> None:
    chosen = tasks.get(task) if task in EVALUATIONS else labelled_task(call.context, task)
    call.operation = EVALUATIONS.get(chosen.name, evaluate_labels)
    if call.operation is evaluate_labels:
        call.values["name"] = chosen.name
    known = [*call.operation.request.model_fields, *chosen.file_settings]
    if stray := [n for n, value in (call.values | files).items() if value and n not in known]:
        raise Problem(f"--{stray[0].replace('_', '-')} is not for {task}; leave it out.")
    if (split := call.values.get("split")) and split not in chosen.splits:
        raise Problem(f"--split {split} is not for {task}; use {' or '.join(chosen.splits)}.")
    if rows:  # To list the rows, the baselines are company enough.
        call.values.setdefault("models", ["prior"])
    store_files(call, files)
    optional = ("at", *chosen.score_columns)
    outside = read_table(predictions, chosen.key_columns, optional) if predictions else None
    queued = call.start(outside=outside)
    result = result_of(call.context.db, queued)
    comparison = call.also(job_report, id=queued.job_id)

    (print_json if call.as_json else print_comparison)(comparison)
    if rows:
        table = batch.fetch(call.context.store, result["rows"])
        if "at" in table.columns:
            spelled = {at: iso(at) for at in table["at"].unique()}
            table = table.with_columns(table["at"].replace_strict(spelled))
        write_rows(table, rows, as_json=False)
    if not report:
        report = servers.configure().path / "reports" / f"{result['details'][:12]}.html"
        report.parent.mkdir(exist_ok=True)
    report.write_text(html.render(comparison), "utf-8")
    note(f"The report is in {report}")
