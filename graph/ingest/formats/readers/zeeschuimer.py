"""Captures of the Zeeschuimer browser extension: one GraphQL post a line, in an envelope."""

from graph.ingest.formats import x
from graph.ingest.formats.readers.graphql import as_status
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import BrokenRecord, Rows


def matches(record: x.Object) -> bool:
    return "source_platform" in record and "data" in record


def read(record: x.Object, rows: Rows) -> None:
    if (platform := record["source_platform"]) not in ("twitter.com", "x.com"):
        raise BrokenRecord(f"the capture is from {str(platform)[:40]!r}, not from X")
    rows.set_crawl_time(record.get("timestamp_collected"), record.get("source_platform_url"))
    status = as_status(record["data"])
    if status.get("full_text") is None and status.get("text") is None:
        rows.ignore("unavailable posts")
    else:
        x.status(status | {"promoted": record["data"].get("promoted")}, rows)


FORMATS = [JsonFormat("zeeschuimer", matches, read)]
