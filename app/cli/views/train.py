from pathlib import Path
from typing import Annotated, Any

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import file_option, print_json
from app.cli.reports import print_card
from ml import tasks
from ml.core.task import Task
from workers.operations.train import TRAININGS, train_labels


def file_options(*among: Task) -> dict[str, Any]:
    """An option for each setting of the tasks' models that holds a file."""
    helps = {name: help for task in among for name, help in task.file_settings.items()}
    return {name: Annotated[Path | None, file_option(help)] for name, help in helps.items()}


def store_files(call: Call, files: dict[str, Path | None]) -> None:
    """Put the files where workers can read them, and name them in the settings."""
    for name, file in files.items():
        if file:
            call.values.setdefault("settings", {})[name] = call.context.store.keep(
                file.read_bytes()
            )


def _train(call: Call, **files: Path | None) -> None:
    store_files(call, files)
    (print_json if call.as_json else print_card)(call.run())


view(train_labels)(_train)
for task in tasks.every():
    view(TRAININGS[task.name], **file_options(task))(_train)
