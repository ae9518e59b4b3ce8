"""Check the rows of a labels table, whose valid classes depend on each row's task."""

import polars as pl

from graph.ingest.formats.reading import Options
from graph.ingest.formats.text import FAULT
from graph.ingest.labels import BOT_CLASSES, BOTS, TAKEN_NAMES, task_name

MAX_LENGTH = 100
_NAME_THE_TASK = "for classes of your own, add a column task or load with --task NAME"


def tidied(classes: pl.Series) -> pl.Series:
    """Classes without stray spaces, and with 1.0 as 1."""
    plain = classes.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}]+", " ").str.strip_chars()
    return plain.str.replace(r"^(-?\d+)[.,]0+$", "${1}").replace("", None)


def checked(rows: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Text rows with their task and class in the stored form, and what is wrong as FAULT."""
    absent = {FAULT, "user_id", "tweet_id", "task", "label", "coder"}.difference(rows.columns)
    rows = rows.with_columns(pl.lit(None, pl.String).alias(column) for column in absent)
    rows = rows.cast(dict.fromkeys(("task", "label", "coder"), pl.String))
    coders = tidied(rows["coder"].fill_null(pl.lit(options.coder, pl.String)))
    given = rows["task"].fill_null(options.task or BOTS)
    names = {text: task_name(text) for text in given.unique()}
    task, label, is_bots = pl.col("task"), pl.col("label"), pl.col("task") == BOTS
    # Beside a post, a user is only its author, unless the label says whether that is a bot.
    is_post = pl.col("tweet_id").is_not_null() & ~(is_bots & pl.col("user_id").is_not_null())
    rows = rows.with_columns(tidied(rows["label"]), coders, given.replace(names))
    bot_class = label.str.to_lowercase().str.strip_chars(".")
    # Each class in its commonest letter case.
    usual = label.mode().min().over(task, label.str.to_lowercase().alias("folded"))
    faults = {
        "user_id is missing": ~is_post & pl.col("user_id").is_null(),
        f"task must be a name of 1 to {MAX_LENGTH} characters": ~task.str.len_chars().is_between(
            1, MAX_LENGTH
        ),
        "task has the name of one of flockgraph's own; choose another": task.is_in(TAKEN_NAMES),
        f"a post is no bot or human; {_NAME_THE_TASK}": is_bots & is_post,
        f"label is over {MAX_LENGTH} characters long": label.str.len_chars() > MAX_LENGTH,
    }
    unknown = pl.format(
        f"label '{{}}' is not one of bot, human; {_NAME_THE_TASK}", label.str.head(60)
    )
    return rows.with_columns(
        pl.coalesce(
            FAULT,
            *(pl.when(is_wrong).then(pl.lit(fault)) for fault, is_wrong in faults.items()),
            pl.when(is_bots & ~bot_class.is_in(BOT_CLASSES)).then(unknown),
        ),
        label=pl.when(is_bots).then(bot_class).otherwise(usual),
        user_id=pl.when(~is_post).then("user_id"),
        tweet_id=pl.when(is_post).then("tweet_id"),
    )
