"""An operation's one declaration, from which its command, REST call, form and method are made."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from inspect import getdoc
from types import FunctionType
from typing import Any
lazy from annotationlib import Format, call_annotate_function, get_annotations

from pydantic import BaseModel

import workers.operations
from graph.snapshot.slice import Slice
from workers.operations.core.context import Context, Queued
from workers.operations.core.requests import LOCAL, Request, inputs
from workers.operations.core.roles import Role

# Both fill as the files of `workers.operations` are imported; `operations` imports them all.
OPERATIONS: dict[str, Operation[Any]] = {}
JOBS: dict[str, Callable[[Context], Any]] = {}


@dataclass(frozen=True, eq=False)
class Operation[Result]:
    """See `operation` for the fields."""

    run: Callable[..., Result]
    name: str
    description: str
    request: type[BaseModel]
    route: str | None
    role: Role
    job: str | None = None
    command: str | None = ""
    options: Mapping[str, str | None] = field(default_factory=dict)
    example: Mapping[str, Any] = field(default_factory=dict)

    @property
    def result(self) -> Any:
        """The result's type. Only this imports the modules that define it."""
        return get_annotations(self.run)["return"]

    @property
    def needs_file(self) -> bool:
        """Whether `run` has a keyword-only parameter without a default, which no form can fill."""
        return self.run.__code__.co_kwonlyargcount > len(self.run.__kwdefaults__ or ())

    def local_request(self, values: Mapping[str, Any]) -> Any:
        """A request of the study's owner, who has no `RemoteLimit` and need give no fixed field."""
        fixed = {one.name: one.default for one in inputs(self.request) if one.kind == "const"}
        return self.request.model_validate({**fixed, **values}, context=LOCAL)

    def start(self, context: Context, request: BaseModel, **local: Any) -> Result | Queued:
        """Check the caller's role, then do the work or queue it. `local` goes to `run`."""
        context.role.require(self.role)
        if isinstance(request, Slice):
            request = context.admitted(request)
        if self.job:
            return context.submit(self.job, request.model_dump(exclude={"task"}) | local)
        return self.run(context, *[request] if self.request is not Request else [], **local)


def operation[Result](
    route: str | None, role: Role, **details: Any
) -> Callable[[Callable[..., Result]], Operation[Result]]:
    """Declare `run(context, request)`, whose annotations name the request's and result's types.

    Its name is that of the notebook's method, and its docstring, or else its file's, the help. It
    may leave out `request`. Keyword-only parameters take what no request may hold, such as files.

    `route` is like "GET /users/<path:id>". The fields in its path, or after a `?`, come from the
    address, and the others from the JSON body or a GET's query string. Operations with a field
    `task` may share a route. Among the `details`:

    - `job`: the task's name, if a worker is to do it. The job's parameters are the request.
    - `command`: the words after the file's command, or None for no command.
    - `options`: how the command takes a field, if not as `--field` (a list as its singular):
      "NAME" for an argument, "--flag" or "--flag VALUE" for an option, None for not at all.
      A VALUE that ends in ",..." is split at commas.
    - `example`: a valid request, for the API page.
    - `name`, `description`, `request`: in place of those of `run`.
    """

    def declare(run: Callable[..., Result]) -> Operation[Result]:
        description = getdoc(run) or sys.modules[run.__module__].__doc__
        own: dict[str, Any] = {"name": run.__name__, "description": description} | details
        request = own.pop("request", None) or _request_of(run)
        declared = Operation(run, request=request, route=route, role=role, **own)
        assert declared.name not in OPERATIONS, f"Two operations are called {declared.name}."
        OPERATIONS[declared.name] = declared
        if declared.job:
            JOBS.setdefault(declared.job, lambda context: _work(declared, context))
        return declared

    return declare


def job[Work: Callable[[Context], Any]](task: str) -> Callable[[Work], Work]:
    """Declare what a worker does for a job whose parameters are not simply a request."""

    def declare(work: Work) -> Work:
        JOBS[task] = work
        return work

    return declare


@cache
def operations() -> dict[str, Operation[Any]]:
    """Every operation by its name, found by importing the whole package."""
    for module in pkgutil.walk_packages(workers.operations.__path__, "workers.operations."):
        import_module(module.name)
    return OPERATIONS


def work_of(task: str) -> Callable[[Context], Any]:
    """The function that does the job `task`, and returns its result.

    The jobs of the user's own tasks, such as `train-party`, are declared once, as `train-labels`.
    """
    operations()
    return JOBS.get(task) or JOBS[f"{task.partition('-')[0]}-labels"]


def _work(declared: Operation[Any], context: Context) -> Any:
    if declared.request is Request:
        return declared.run(context)
    known = {k: v for k, v in context.job.parameters.items() if k in declared.request.model_fields}
    return declared.run(context, declared.local_request(known))


def _request_of(run: Callable[..., Any]) -> type[BaseModel]:
    # Even to give them as text, Python first evaluates the annotations, and with them the lazy
    # imports of the result's type. Without the module's globals it cannot.
    own: Any = run.__annotate__
    blind = FunctionType(own.__code__, {}, closure=own.__closure__)
    name = call_annotate_function(blind, Format.STRING).get("request")
    return getattr(sys.modules[run.__module__], name) if name else Request
