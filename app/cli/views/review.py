from app.cli.commands import prints
from app.cli.common import note, print_records
from workers.operations.review import ReviewQueue, review_queue


@prints(review_queue)
def _list(queue: ReviewQueue) -> None:
    if accounts := queue["accounts"]:
        print_records(list(accounts[0]), accounts)
        note("Label them on the workbench's review page, or load a table of user_id, label.")
    else:
        note("There is no unlabelled account to review.")
