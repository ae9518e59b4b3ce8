"""Variants of a snapshot, made without a server."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from graph.snapshot.build import build
from graph.snapshot.tables import Tables
from ml.core import evaluation, training
from ml.core.plan import Plan
from ml.node.models import MODELS
from ml.tasks.bots import TASK

_QUICK = {"epochs": 20, "hidden": 16, "rounds": 40, "trees": 20, "waves": 64}

train, evaluate = partial(training.train, TASK), partial(evaluation.evaluate, TASK)


def plan(name, **options):
    known = MODELS.setting_names([name])
    quick = {key: value for key, value in _QUICK.items() if key in known}
    return Plan(name, settings=quick, **options)


def changed(snapshot, *user_columns, edges=lambda name, rows: rows, **named):
    users = snapshot.tables.nodes["User"]
    users = users.with_columns(*user_columns, **named).cast(users.schema)
    tables = Tables(
        snapshot.tables.nodes | {"User": users},
        {name: edges(name, rows) for name, rows in snapshot.tables.edges.items()},
    )
    return replace(snapshot, tables=tables, arrays=build(tables))


def without_profiles(snapshot, **options):
    kept = ("key", "label", "split", "group")
    gone = (name for name in snapshot.tables.nodes["User"].columns if name not in kept)
    return changed(snapshot, *(pl.lit(None).alias(name) for name in gone), **options)


def everyone(snapshot):
    return np.arange(len(snapshot.user_ids))
