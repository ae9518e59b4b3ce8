from app.cli.commands import prints
from app.cli.common import note, one_line, print_records
from app.cli.views.labels import class_counts
from workers.operations.review import ReviewQueue, review_queue


@prints(review_queue)
def _list(queue: ReviewQueue) -> None:
    task = queue["task"]
    if rows := queue["accounts"] or queue["tweets"]:
        columns = [name for name in rows[0] if name != "bot_score" or task["name"] == "bots"]
        print_records(columns, rows, text=lambda row: one_line(row["text"]))
        note("Label them on the workbench's review page, with `labels set`, or in a labels table.")
    else:
        note(f"There is no {'account' if task['entity'] == 'user' else 'post'} left to review.")
    note(f"Labels so far: {class_counts(task)}. {task['needs'] or ''}".strip())
