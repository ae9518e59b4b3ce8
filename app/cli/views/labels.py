from app.cli.commands import prints
from app.cli.common import print_records, print_table
from workers.operations.labels import (
    ItemLabels,
    TaskProgress,
    Tasks,
    coder_agreement,
    item_labels,
    list_tasks,
    start_task,
)
lazy from ml.analyses.agreement import Agreement


def class_counts(task: TaskProgress) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in task["counts"].items())


@prints(list_tasks)
def _list(listed: Tasks) -> None:
    print_records(
        ("name", "entity", "labels", "training"),
        listed["tasks"],
        labels=class_counts,
        training=lambda task: task["needs"] or "It can be trained.",
    )


@prints(start_task)
def _started(task: TaskProgress) -> None:
    print(f"Label {task['name']} on the Review page, or see `flockgraph review {task['name']}`.")


@prints(item_labels)
def _show(item: ItemLabels) -> None:
    print_records(
        ("task", "label", "coders", "predicted"),
        item["tasks"],
        coders=lambda one: ", ".join(
            f"{c['coder']}: {c['label']} {c['labelled_at'] or ''}".strip()
            for c in one["codings"]
            if c["coder"]
        ),
        predicted=lambda one: one["predicted"] and f"{one['predicted']} {one['confidence']:.2f}",
    )


@prints(coder_agreement)
def _agreement(found: Agreement) -> None:
    kappa = "undefined" if found["kappa"] is None else f"{found['kappa']:.2f}"
    print(
        f"{' and '.join(found['coders'])} agree on {found['agreed']:.0%} of the "
        f"{found['items']:,} that both labelled. Cohen's kappa is {kappa}."
    )
    if rows := found["disagreements"]:
        print_table(("id", *found["coders"]), (list(row.values()) for row in rows))
