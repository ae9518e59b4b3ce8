"""Start a task, label accounts and posts, and see how far two coders agree."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BeforeValidator, Field, StringConstraints, model_validator
lazy import polars as pl

from graph.core import clock
from graph.core.errors import NotFound, Problem
from graph.ingest.labels import BOTS, ID_COLUMNS, REMOVED, TAKEN_NAMES, as_rows, task_name
from workers.operations.core import Context, Id, Request, Role, operation
lazy from graph.core.schema import class_properties
lazy from graph.ingest.batch import Batch
lazy from graph.ingest.fields import own_property
lazy from graph.ingest.formats.parse import from_records
lazy from graph.ingest.sources.collecting import Recorder
lazy from graph.query import labels
lazy from graph.query.browse import profiles
lazy from graph.query.handles import stored_ids_of_handles
lazy from ml.analyses.agreement import Agreement, agreement

MAX_LABELS = 100_000
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_Folded = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_ITEM = {"task": "TASK", "user_id": "--user USER", "tweet_id": "--tweet TWEET"}


class OfTask(Request):
    task: Name = Field(BOTS, description="The task, or a loaded column.")


class NewTask(Request):
    task: Name = Field(description="Its name, such as stance.")
    classes: list[Name] = Field(min_length=2, max_length=50, description="Its classes.")
    entity: Literal["user", "tweet"] = Field("user", description="What it labels.")


class Item(Request):
    user_id: Id | None = Field(None, description="The account's id or @handle.")
    tweet_id: Id | None = Field(None, description="The post's id.")

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.user_id is None) == (self.tweet_id is None):
            raise ValueError("name either a user or a tweet")
        return self


class Label(Item, OfTask):
    label: Id = Field(description="Its class.")
    split: Annotated[Literal["train", "val", "test"] | None, _Folded] = None
    group: str | None = Field(None, max_length=1000)
    coder: Name | None = Field(None, description="Who gives it; by default your token's name.")


class OneLabel(Label):
    task: Name = Field(description="The task.")


class Labels(Request):
    labels: list[Label] = Field(min_length=1, max_length=MAX_LABELS, fail_fast=True)

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, body: Any) -> Any:
        """One label, a list of them, or a table's `rows` will do as well."""
        if isinstance(body, dict) and "label" in body:
            body = [body]
        elif isinstance(body, dict) and body.keys() - {"table"} == {"rows"}:
            body = body["rows"]
        return {"labels": body} if isinstance(body, list) else body


class Removal(Item, OfTask):
    coder: Name | None = Field(None, description="Take off only this coder's label.")


class Coders(OfTask):
    coders: list[Name] = Field([], description="Two coders; by default those who overlap most.")

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, values: Any) -> Any:
        is_text = isinstance(values, dict) and isinstance(values.get("coders"), str)
        return values | {"coders": values["coders"].split(",")} if is_text else values


class TaskProgress(TypedDict):
    name: str
    entity: str
    counts: Annotated[dict[str, int], Field(description="The labels of each class.")]
    needs: Annotated[str | None, Field(description="What training still needs, if anything.")]


class Tasks(TypedDict):
    tasks: list[TaskProgress]


class Coding(TypedDict):
    label: str
    coder: str | None
    labelled_at: str | None


class ItemLabel(TypedDict):
    """An account's or post's label in one task, and the class that the task's model gives it."""

    task: str
    classes: list[str]
    label: str | None
    codings: list[Coding]
    predicted: str | None
    confidence: float | None


class ItemLabels(TypedDict):
    tasks: list[ItemLabel]


class Labelled(TypedDict):
    labelled: int


class Removed(TypedDict):
    removed: int


def progress(task: labels.LabelTask) -> TaskProgress:
    learned = {name: count - task.tested.get(name, 0) for name, count in task.counts.items()}
    needs = labels.lacking(learned, task.name == BOTS)
    return {"name": task.name, "entity": task.entity, "counts": task.counts, "needs": needs}


@operation("GET /labels/tasks", Role.reader)
def list_tasks(context: Context) -> Tasks:
    """List the tasks, with the labels of each class and what training still needs."""
    return {"tasks": [progress(task) for task in labels.tasks(context.db)]}


@operation(
    "POST /labels/tasks",
    Role.writer,
    command="start",
    options={"task": "TASK", "classes": "CLASS..."},
    example={"task": "stance", "classes": ["for", "against"], "entity": "tweet"},
)
def start_task(context: Context, request: NewTask) -> TaskProgress:
    """Start a task, or set the classes that review offers for one."""
    if (name := task_name(request.task)) in ("", BOTS, *TAKEN_NAMES):
        raise Problem(f"A task cannot be called {request.task!r}; choose another name.")
    labels.require_entities(context.db, [(name, request.entity)])
    labels.start(context.db, name, request.entity, request.classes)
    return progress(labels.find(context.db, name))


@operation("GET /labels", Role.reader, command="show", options=_ITEM)
def item_labels(context: Context, request: Item) -> ItemLabels:
    """Show an account's or a post's labels, who gave them, and its predicted classes."""
    entity, node = _node(context, request)
    tasks = labels.classes(context.db, entity)
    prefix = class_properties("")[0]
    classified = (name.removeprefix(prefix) for name in node if name.startswith(prefix))
    rows, listed = as_rows(node), list[ItemLabel]()
    for name in dict.fromkeys([*tasks, *classified]):
        codings: list[Coding] = [
            {"label": row["label"], "coder": row["coder"], "labelled_at": at and clock.iso(at)}
            for row in rows
            if row["task"] == name and "label" in row
            for at in [row["labelled_at"]]
        ]
        predicted, confidence = map(node.get, class_properties(name)[:2])
        listed.append(
            {
                "task": name,
                "classes": tasks.get(name, []),
                "label": codings[-1]["label"] if codings else node.get(own_property(name)),
                "codings": codings,
                "predicted": predicted,
                "confidence": confidence,
            }
        )
    return {"tasks": listed}


@operation(
    "POST /labels",
    Role.writer,
    command=None,
    example={"labels": [{"user_id": "12345", "label": "human"}]},
)
def post_labels(context: Context, request: Labels) -> Labelled:
    """Label accounts or posts. In each task, the last label wins."""
    names = [label.user_id and label.user_id.strip() for label in request.labels]
    ids = stored_ids_of_handles(context.db, filter(None, names))
    now = clock.iso(clock.now())
    rows = (
        label.model_dump()
        | {"user_id": name and ids.get(name, name), "labelled_at": now}
        | {"coder": label.coder or context.coder}
        for label, name in zip(request.labels, names, strict=True)
    )
    part = from_records(rows, lambda row, tables: tables.add("labels", **row))
    if part.rejects.height:
        place, _, fault = part.rejects.row(0)
        raise Problem(f"labels[{place - 1}] is not valid: {fault}.")
    table = part.batch.table("labels")
    given = table.select("task", "user_id", "tweet_id").unique()
    pairs = {(task, "user" if user else "tweet") for task, user, _ in given.rows()}
    labels.require_entities(context.db, pairs)
    for name in {task for task, _ in pairs} - {BOTS}:
        with suppress(NotFound):  # A known class keeps its spelling, for Cypher's sake.
            known = labels.spelled(labels.find(context.db, name), table["label"])
            table = table.with_columns(label=pl.coalesce(pl.when(task=name).then(known), "label"))
    Recorder(context.db, context.store, "review").write(Batch({"labels": table}))
    return {"labelled": given.height}


@operation(None, Role.writer, command="set", options={"task": "TASK", "label": "CLASS"} | _ITEM)
def set_label(context: Context, request: OneLabel) -> Labelled:
    """Label one account or post. Once a task has two classes, `labels start` adds any other."""
    _node(context, request)
    with suppress(NotFound):
        task = labels.find(context.db, task_name(request.task))
        label = labels.spelled(task, pl.Series([request.label])).item()
        if task.name != BOTS and len(task.counts) > 1 and label is None:
            raise Problem(
                f"The task {task.name} has no class {request.label!r}; choose among "
                f"{', '.join(task.counts)}, or add it with `flockgraph labels start`."
            )
    return post_labels.run(context, Labels(labels=[request]))


@operation(
    "DELETE /labels?<task>&<user_id>&<tweet_id>&<coder>",
    Role.writer,
    command="remove",
    options=_ITEM,
)
def remove_label(context: Context, request: Removal) -> Removed:
    """Take an account's or a post's label off again, whoever gave it."""
    entity, node = _node(context, request)
    task = task_name(request.task)
    coders = [row["coder"] for row in as_rows(node) if row["task"] == task and "label" in row]
    if coders := [coder for coder in coders if request.coder in (None, coder)]:
        row = {ID_COLUMNS[entity.title()]: node["id"], "task": task, "label": REMOVED}
        rows = pl.DataFrame([row | {"coder": coder} for coder in coders])
        Recorder(context.db, context.store, "review").write(Batch({"labels": rows}))
    return {"removed": len(coders)}


@operation(
    "GET /labels/agreement",
    Role.reader,
    command="agreement",
    options={"task": "TASK", "coders": "--coders NAME,..."},
)
def coder_agreement(context: Context, request: Coders) -> Agreement:
    """Report Cohen's kappa for two coders, and list their disagreements."""
    task = labels.find(context.db, request.task)
    return agreement(labels.codings(context.db, task), request.coders)


def _node(context: Context, item: Item) -> tuple[labels.Entity, dict[str, Any]]:
    """Whether the item is a "user" or a "tweet", and its properties."""
    if item.user_id:
        return "user", dict(profiles.user(context.db, item.user_id.strip()))
    return "tweet", dict(profiles.tweet(context.db, item.tweet_id or ""))
