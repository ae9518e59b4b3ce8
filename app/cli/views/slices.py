from app.cli.commands import prints
from app.cli.common import note, print_table
from workers.operations.slices import SavedSlice, SavedSlices, delete_slice, list_slices, save_slice


@prints(list_slices)
def _list(saved: SavedSlices) -> None:
    if not saved["slices"]:
        return note("No slice is saved; `flockgraph slices save NAME --since TIME` saves one.")
    _table(*saved["slices"])


@prints(save_slice, delete_slice)
def _show(saved: SavedSlice) -> None:
    _table(saved)


def _table(*slices: SavedSlice) -> None:
    print_table(("name", "slice"), ((one["name"], one["description"]) for one in slices))
