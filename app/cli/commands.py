"""Make commands from operations: a request's fields become options and arguments."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, Literal

import typer
lazy from pydantic import TypeAdapter

from app.cli.calls import Call, TerminalContext, option_of
from app.cli.common import AsJson, Study, print_json, print_plainly
from workers.operations.core.declaration import OPERATIONS, Operation
from workers.operations.core.requests import Input, assignments, explained, inputs

type View = Callable[..., None]

_VIEWS: dict[Operation[Any], tuple[View, dict[str, Any]]] = {}
_TYPES = {"integer": int, "number": float, "boolean": bool, "array": list[str], "object": list[str]}


def view(*operations: Operation[Any], **more: Any) -> Callable[[View], View]:
    """Let `view(call, **options)` run the command of these operations, and print its result.

    Its parameters after `call` are further options. One named like a field takes that one's place.
    `more` has the annotations of yet others, which are None by default. If it has a docstring,
    that is the help.
    """

    def register(function: View) -> View:
        _VIEWS.update(dict.fromkeys(operations, (function, more)))
        return function

    return register


def prints[Result](*operations: Operation[Result]) -> Callable[[Callable[[Result], None]], None]:
    """Let a function print the result of these operations, where `--json` is not given."""

    def register(show: Callable[[Result], None]) -> None:
        view(*operations)(lambda call: (print_json if call.as_json else show)(call.run()))

    return register


def commands_of(module: str, name: str, app: typer.Typer) -> None:
    """Add to `app`, the command `name`, the operations that `module` declares.

    Operations with the same command share one, which offers the fields of them all.
    """
    views = "app.cli.views"
    for part in module.split(".")[2:]:
        if not (hasattr(import_module(views), "__path__") and find_spec(f"{views}.{part}")):
            break
        import_module(views := f"{views}.{part}")
    by_word: dict[str, list[Operation[Any]]] = {}
    for operation in OPERATIONS.values():
        if operation.run.__module__ == module and operation.command is not None:
            by_word.setdefault(operation.command, []).append(operation)
    for word, operations in by_word.items():
        function = _command(operations)
        help = function.__doc__ or operations[0].description
        if word or len(by_word) == 1:
            app.command(word or name, help=help)(function)
        else:
            app.callback(invoke_without_command=True, help=app.info.help)(function)
    if "" not in by_word:
        app.callback(no_args_is_help=True)(lambda: None)


def _command(operations: list[Operation[Any]]) -> Callable[..., None]:
    first = operations[0]
    show, more = _VIEWS.get(first, (_plain_view, {}))
    own = [p for p in signature(show).parameters.values() if p.kind is not p.VAR_KEYWORD][1:]
    own += [_keyword(name, annotation, None) for name, annotation in more.items()]
    fields = {
        field.name: field
        for field in _merged(operations)
        if option_of(first, field) and field.name not in (parameter.name for parameter in own)
    }

    def command(context: typer.Context, study: str | None, as_json: bool, **typed: Any) -> None:
        if context.invoked_subcommand:
            return
        values = {
            name: _value(first, field, typed[name])
            for name, field in fields.items()
            if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
        }
        call = Call(first, values, TerminalContext(), as_json)
        show(call, **{parameter.name: typed[parameter.name] for parameter in own})

    parameters = [
        _keyword("context", typer.Context),
        *(_parameter(first, field) for field in fields.values()),
        *(parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own),
        _keyword("study", Study, None),
        _keyword("as_json", AsJson, False),
    ]
    command.__doc__ = show.__doc__
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _plain_view(call: Call) -> None:
    (print_json if call.as_json else print_plainly)(call.run())


def _merged(operations: list[Operation[Any]]) -> Iterator[Input]:
    """The fields of all the requests, with all their choices. Those in `options` come first."""
    fields: dict[str, Input] = {}
    for operation in operations:
        for field in inputs(operation.request):
            earlier = fields.setdefault(field.name, field)
            choices = list(dict.fromkeys(earlier.choices + field.choices))
            default = field.default if field.default == earlier.default else None
            fields[field.name] = earlier._replace(choices=choices, default=default)
    yield from (fields.pop(name) for name in operations[0].options if name in fields)
    yield from fields.values()


def _parameter(operation: Operation[Any], field: Input) -> Parameter:
    flag, _, metavar = option_of(operation, field).partition(" ")
    kind: Any = _TYPES.get(field.kind, str)
    default, help = field.default, field.help
    if field.kind in ("array", "object"):
        default = None
        help += f" Any of {', '.join(field.choices)}." if field.choices else ""
    elif field.choices and not metavar:
        kind = Literal[*field.choices]
    elif kind is str and default is not None:
        default = str(default)
    if not flag.startswith("--"):
        details = typer.Argument(metavar=flag, help=help)
    elif kind is bool:
        details = typer.Option(f"{flag}/--no-{flag[2:]}" if default else flag, help=help)
    else:
        details = typer.Option(flag, metavar=metavar or None, help=help)
    if field.required:
        return _keyword(field.name, Annotated[kind, details])
    return _keyword(field.name, Annotated[kind | None, details], default)


def _keyword(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _value(operation: Operation[Any], field: Input, typed: Any) -> Any:
    option = option_of(operation, field)
    if field.kind == "object":
        return assignments(typed, option.split()[0])
    if field.kind == "json":
        with explained(lambda _: option):
            return TypeAdapter(Any).validate_json(typed)
    if option.endswith(",..."):
        parts = [part.strip() for item in typed for part in item.split(",")]
        return [part.lower() for part in parts] if field.choices else parts
    return typed
