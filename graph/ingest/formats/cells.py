"""Parse and check the text cells that readers give.

A bad cell rejects its record, or costs only itself if the record can do without it.
"""

import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import (
    ACTIONS,
    FEATURE_PREFIX,
    MAX_KEY_BYTES,
    OWN_PREFIX,
    SCHEMAS,
    TIME,
    TYPE_MARK,
)
from graph.ingest.formats import labels
from graph.ingest.formats.reading import Reading
from graph.ingest.formats.text import FAULT, LINE
from graph.ingest.formats.times import EXAMPLE, TimeParser

REQUIRED = {
    "users": ("id",),
    "tweets": ("id",),
    "tags": ("tweet_id", "tag"),
    "links": ("tweet_id", "url"),
    "mentions": ("tweet_id",),
    "follows": ("follower_id", "followed_id"),
    "engagements": ("user_id", "tweet_id", "action"),
    "reposts": ("user_id",),
    "ties": ("source_id", "target_id", "kind"),
    "labels": (),
    "deletes": ("id",),
}
# These may be empty, but a row in which one is unreadable would say something else without it.
# Models take an edge without its `at` for older than it is, which would leak it into training.
_ESSENTIAL = ("author_id", "tweet_id", "at")
_KEYS = ("tag", "url", "handle", "screen_name", "record")
_WORDS = {
    "action": {
        **{action: action for action in (*ACTIONS, "shown")},
        **dict.fromkeys(("liked", "favorite", "favourite"), "like"),
        **dict.fromkeys(("retweeted", "repost", "reposted"), "retweet"),
        "replied": "reply",
        "quoted": "quote",
        "impression": "shown",
    },
    "split": {
        **dict.fromkeys(("train", "training"), "train"),
        **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
        "test": "test",
    },
}
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False),
}
_ROUNDED = "was rounded by a spreadsheet or as a float; export ids as text"

# A column's values, and for each complaint the rows that it applies to.
Checked = tuple[pl.Series, dict[str, pl.Series]]


def typed(name: str, frame: pl.DataFrame, reading: Reading, reject_rounded: bool) -> pl.DataFrame:
    """Parse the text columns of the table `name`, and put each row's first error in FAULT.

    An optional cell that is unreadable becomes null, and `reading` notes it. With `reject_rounded`,
    ids that look rounded to trailing zeros are unreadable too.
    """
    if name == "labels":
        frame = labels.checked(frame, reading.options)
    columns = []
    faults = [pl.col(FAULT) if FAULT in frame.columns else pl.lit(None, pl.String)]
    for column in frame.select(pl.col(pl.String)):
        label = column.name
        if not column.count() and label in SCHEMAS[name]:
            columns.append(column.cast(SCHEMAS[name][label]))
            continue
        values, complaints = _checked(name, column, reading.time_parser, reject_rounded)
        is_needed = label in (*REQUIRED[name], *_ESSENTIAL, *_KEYS) or name == "deletes"
        is_needed |= (name, label) == ("labels", "user_id")
        for complaint, rows in complaints.items():
            if not rows.any():
                continue
            if is_needed:
                faults.append(pl.when(rows).then(fault(label, complaint)))
            else:
                reading.spoil(label, frame.select(LINE, label).filter(rows), complaint)
                values = values.set(rows.fill_null(False), None)
        columns.append(values.alias(label))
    frame = frame.with_columns(
        pl.lit(None, pl.String).alias(c) for c in REQUIRED[name] if c not in frame
    )
    faults += [missing(label) for label in REQUIRED[name] if frame[label].has_nulls()]
    return frame.with_columns(
        *(c for c in columns if c.name != FAULT), pl.coalesce(faults).alias(FAULT)
    )


def times(frame: pl.DataFrame, name: str, reading: Reading) -> pl.Series:
    """An optional column of times. Those that are unreadable are null, and `reading` notes them."""
    values, wanted = _parse_column(frame[name], TIME, reading.time_parser)
    unread = frame.select(LINE, name).filter(values.is_null()).drop_nulls(name)
    reading.spoil(name, unread, f"is not {wanted}")
    return values


def flags(column: pl.Series) -> pl.Series:
    """The column as Booleans, with null for any other word."""
    return _looked_up(column, _FLAGS, pl.Boolean())


def fault(column: str, complaint: str) -> pl.Expr:
    """The FAULT of a row whose cell in `column` is wrong."""
    shown = pl.col(column).str.slice(0, 60)
    return pl.concat_str(pl.lit(f"{column} '"), shown, pl.lit(f"' {complaint}")).alias(FAULT)


def _checked(table: str, column: pl.Series, parser: TimeParser, reject_rounded: bool) -> Checked:
    label = column.name
    dtype = pl.Float64() if label.startswith(FEATURE_PREFIX) else SCHEMAS[table].get(label)
    if label.startswith(OWN_PREFIX) and TYPE_MARK not in label:
        return _of_own_type(column), {}
    if dtype is None:
        return column, {}
    if label == "id" or label.endswith("_id"):
        # The post's own row shows whether its id was rounded.
        is_repeated = label == "tweet_id" and table in ("tags", "links", "mentions")
        return checked_ids(column, reject_rounded and not is_repeated)
    if label in _KEYS and (table, label) != ("users", "url"):
        # Folding the case of a tag or handle can triple its length.
        max_bytes = MAX_KEY_BYTES if label in ("url", "record") else MAX_KEY_BYTES // 4
        return column, _too_long(column, max_bytes)
    if label == "lang":
        return _languages(column), {}
    if dtype == pl.String and label not in _WORDS:
        return column, {}
    values, wanted = _parse_column(column, dtype, parser)
    complaints = {f"is not {wanted}": values.is_null() & column.is_not_null()}
    # The platforms write -1 for a count that they do not know.
    return (values.set(values == -1, None) if dtype == pl.Int64 else values), complaints


def _of_own_type(column: pl.Series) -> pl.Series:
    """A column of the user's own as numbers or Booleans, if all its cells are; else as text."""
    filled = column.drop_nulls()
    if filled.is_empty():
        return column
    if filled.head(100).str.contains("(?i)^(true|false)$").all():
        converted = flags(column)
    # Codes such as 007 and long ids are not amounts.
    elif (
        filled.head(100).str.contains(r"^\D?\d").all()
        and not filled.str.contains(r"^0\d|^\d{16}").any()
    ):
        whole = column.cast(pl.Int64, strict=False)
        converted = whole if whole.count() == len(filled) else numbers(column)
    else:
        return column
    return converted if converted.count() == len(filled) else column


def parse_ids(column: pl.Series) -> pl.Series:
    """The column's ids as a load would store them. Raises for a cell that is no id."""
    cells = column.str.strip_chars().replace("", None)
    if cells.has_nulls():
        row = cells.is_null().arg_true()[0] + 1
        raise Problem(f"Row {row} has no {column.name}; fill it in or remove the row.")
    ids, complaints = checked_ids(cells, reject_rounded=False)
    for complaint, rows in complaints.items():
        if rows.any():
            row = rows.arg_true()[0]
            raise Problem(f"In row {row + 1}, {column.name} {cells[row][:60]!r} {complaint}.")
    return ids


def parse_numbers(column: pl.Series) -> pl.Series:
    """The column as numbers, with null for a blank. Any other cell must be a clear number."""
    cells = column.str.strip_chars().replace(["", "NA"], None)
    values = numbers(cells).alias(column.name)
    if len(unread := (values.is_null() & cells.is_not_null()).arg_true()):
        value = cells[unread[0]][:60]
        raise Problem(f"In row {unread[0] + 1}, {column.name} {value!r} is not a clear number.")
    return values


def missing(column: str) -> pl.Expr:
    """The FAULT of a row that lacks `column`."""
    return pl.when(pl.col(column).is_null()).then(pl.lit(f"{column} is missing"))


def _parse_column(
    column: pl.Series, dtype: pl.DataType, time_parser: TimeParser
) -> tuple[pl.Series, str]:
    """The column as `dtype`, null where unreadable, and what it should hold, in words."""
    if dtype == TIME:
        return time_parser.read(column), f"a time such as {EXAMPLE}"
    if dtype == pl.Int64:
        return _counts(column), "a count such as 1200"
    if dtype == pl.Float64:
        return numbers(column), "a clear number such as 1234.5"
    if dtype == pl.Boolean:
        return flags(column), "true or false"
    words = _WORDS[column.name]
    return _looked_up(column, words, dtype), f"one of {', '.join(dict.fromkeys(words.values()))}"


def _looked_up(column: pl.Series, words: dict, dtype: pl.DataType) -> pl.Series:
    """Map each cell through `words`, whatever its case; null where it is not among them."""
    distinct = column.drop_nulls().unique()
    plain = distinct.str.normalize("NFKC").str.to_lowercase().str.strip_chars(". ")
    meanings = plain.replace_strict(words, default=None, return_dtype=dtype)
    return column.replace_strict(distinct, meanings, default=None, return_dtype=dtype)


def _languages(column: pl.Series) -> pl.Series:
    """Lower-case the language codes. Longer values, such as pt-BR or a hash, keep their case."""
    distinct = column.drop_nulls().unique()
    plain = distinct.str.normalize("NFKC").str.strip_chars_end(".")
    codes = plain.str.to_lowercase().zip_with(plain.str.len_chars() <= 3, plain)
    return column if codes.equals(distinct) else column.replace(distinct, codes)


def _too_long(column: pl.Series, max_bytes: int) -> dict[str, pl.Series]:
    return {f"is over {max_bytes} bytes long": column.str.len_bytes() > max_bytes}


def checked_ids(column: pl.Series, reject_rounded: bool) -> Checked:
    """The ids without a spreadsheet's guards, and what is wrong with which of them."""
    complaints = _too_long(column, MAX_KEY_BYTES)
    numeric = column.cast(pl.Int64, strict=False)
    if numeric.count() < column.count() and column.str.contains(r"[\x00-\x1f.,+=']").any():
        # How people keep a spreadsheet from rounding an id.
        column = column.str.replace(r"""^(?:="(\d+)"|'(\d+)'?)$""", "${1}${2}")
        complaints["is not an id"] = column.str.contains(r"[\x00-\x1f]")
        complaints[_ROUNDED] = column.str.contains(
            r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$|^\d{16,}[.,]0+$"
        )
        column = column.str.replace(r"^(\d+)[.,]0+$", "${1}")
        numeric = column.cast(pl.Int64, strict=False)
    if reject_rounded and len(padded := _zero_padded(numeric)):
        hint = (
            "ends in zeros, like an id that a spreadsheet rounded; if it is right, use --trust-ids"
        )
        complaints[hint] = column.is_in(padded.implode())
    return column, complaints


def _zero_padded(column: pl.Series) -> pl.Series:
    """The ids whose last digits were rounded to zeros, judged by how many end that way."""
    long = column.filter(column >= 10**16).unique()
    # Most columns show at a glance that they were not rounded.
    zeros, thousands = ((long % unit == 0).sum() for unit in (10, 1000))
    if zeros <= 0.8 * len(long) and thousands <= 0.01 * len(long):
        return pl.Series(dtype=pl.String)
    ids = long.cast(pl.String)
    # A spreadsheet keeps 15 digits, and JavaScript at most 17.
    by_sheet = ids.str.contains(r"^\d{15}0+$")
    by_either = by_sheet | ids.str.contains(r"^\d{17}0+$|^\d{16}0$")
    if by_either.sum() > 0.8 * len(ids) and (len(ids) > 3 or by_sheet.all()):
        return ids.filter(by_either)
    # The last 12 bits of a real post id count the posts of one millisecond, so they stay low.
    odd = ids.filter(by_sheet & ids.str.ends_with("000") & (ids.cast(pl.UInt64) % 4096 >= 64))
    return odd if len(odd) >= 0.02 * len(ids) else ids.clear()


def _without_spacing(column: pl.Series) -> pl.Series:
    return column.str.normalize("NFKC").str.replace_all(r"[\s'’]", "").str.replace("−", "-")


def _counts(column: pl.Series) -> pl.Series:
    """Whole numbers, with or without thousands separators; null where unclear or below -1."""
    counts = column.cast(pl.Int64, strict=False)
    if counts.null_count() > column.null_count():
        plain = _without_spacing(column)
        grouped = plain.str.contains(r"^[1-9]\d{0,2}((,\d{3})+(\.0+)?|(\.\d{3})+(,0+)?)$")
        whole = plain.str.replace(r"(\d{3})[.,]0{1,2}$", "${1}").str.replace_all("[.,]", "")
        values = whole.zip_with(grouped, plain.str.replace(",", ".")).cast(pl.Float64, strict=False)
        # 12.000 is twelve or twelve thousand.
        unclear = plain.str.contains(r"^[1-9]\d{0,2}\.000$") | (values != values.round())
        counts = counts.fill_null(values.set(unclear, None).cast(pl.Int64, strict=False))
    return counts.set(counts < -1, None)


def numbers(column: pl.Series) -> pl.Series:
    """Finite floats, with a decimal point or comma; null where unclear."""
    values = column.cast(pl.Float64, strict=False)
    if values.null_count() > column.null_count():
        plain = _without_spacing(column)
        # 1,234 is clear only beside a number that shows which mark is the decimal one.
        by_point = plain.str.contains(r"^-?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?([eE].*)?$")
        by_comma = plain.str.contains(r"^-?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?([eE].*)?$")
        points, commas = (by_point & ~by_comma).any(), (by_comma & ~by_point).any()
        if commas and not points:
            plain = plain.set(~by_comma, None).str.replace_all(r"\.", "").str.replace(",", ".")
        elif points and not commas:
            plain = plain.set(~by_point, None).str.replace_all(",", "")
        values = plain.cast(pl.Float64, strict=False)
    return values.set(~values.is_finite(), None)
