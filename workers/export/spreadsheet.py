"""Keeps users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

# Spreadsheets skip leading spaces, and some locales read the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def inert(cell: str) -> str:
    """The cell, with an apostrophe in front if it would start a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
