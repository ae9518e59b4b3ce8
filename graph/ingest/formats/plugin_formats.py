"""Read a file with one of the user's own readers, which `flockgraph.Reader` describes."""

from collections.abc import Iterator
from typing import Any

import msgspec

from graph.core import plugins
from graph.core.plugins import Plugin, PluginFailed
from graph.ingest.formats.readers.json_records import read_records
from graph.ingest.formats.reading import Reading, Tables, UnknownFormat


def read(reading: Reading) -> Iterator[Tables] | None:
    """The file's tables, if a plug-in says that the file is its own."""
    for plugin in plugins.find("formats").values():
        try:
            with plugin.blamed("in `matches`"):
                reader = plugin.load()()
                if not reader.matches(reading.source.name, reading.source.head):
                    continue
            reading.formats.add(f"plug-in {plugin.name}")
        except PluginFailed as failure:
            reading.notes.add(str(failure))
            continue
        try:
            return read_records(_records(plugin, reader, reading), reading)
        except UnknownFormat as error:
            raise PluginFailed(f"The plug-in {plugin.name} gave no known row. {error}") from error
    return None


def _records(plugin: Plugin, reader: Any, reading: Reading) -> Iterator[tuple[int, Any]]:
    with plugin.blamed("in `read`"), reading.source.open() as file:
        for number, record in enumerate(reader.read(file), 1):
            is_row = isinstance(record, dict)
            row = msgspec.to_builtins(record, str_keys=True) if is_row else "it is not a dict"
            yield number, row
