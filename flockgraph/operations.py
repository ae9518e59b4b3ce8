"""A method for each of a server's operations, made from its OpenAPI document."""

import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from flockgraph.errors import Error
lazy from flockgraph import frames

# Takes the HTTP method, the path under /api/v1 and httpx2's options; returns the reply's JSON.
type Send = Callable[..., Any]
type Schema = dict[str, Any]


class Method:
    """Path parameters may be positional, and every field of the request is a keyword.

    Where the server answers with a job, the call waits and returns the job's result, unless
    `wait=False` is given.
    """

    def __init__(self, send: Send, verb: str, path: str, call: Schema, task: str | None) -> None:
        self._send, self._verb, self._path = send, verb.upper(), path.removeprefix("/api/v1")
        self._in_path, self._in_query = (
            [parameter["name"] for parameter in call["parameters"] if parameter["in"] == place]
            for place in ("path", "query")
        )
        self._in_path.sort(key=lambda name: path.index(f"{{{name}}}"))
        self._task = {"task": task} if task else {}
        self._may_queue = "202" in call["responses"]
        self.__doc__ = f"{call['description']}\n\nIts keywords are those of {verb.upper()} {path}."

    def __call__(self, *arguments: Any, wait: bool = True, **fields: Any) -> Any:
        fields = frames.plain(dict(zip(self._in_path, arguments, strict=False)) | fields)
        if len(arguments) > len(self._in_path) or not fields.keys() >= set(self._in_path):
            positional = ", ".join(self._in_path) or "no positional argument"
            raise Error(f"This takes {positional}; give all else as keywords.")
        path = self._path.format_map({name: in_path(fields.pop(name)) for name in self._in_path})
        in_query = list(fields) if self._verb == "GET" else fields.keys() & self._in_query
        query = {name: value for name in in_query if (value := fields.pop(name)) is not None}
        reply = self._send(self._verb, path, params=query, json=self._task | fields or None)
        is_job = self._may_queue and "state" in reply
        return result_of(self._send, reply) if is_job and wait else reply


def methods(send: Send) -> Iterator[tuple[str, Method]]:
    """Each operation's name and method. On a shared route, an example's `task` tells them apart."""
    for path, calls in send("GET", "/openapi.json")["paths"].items():
        for verb, call in calls.items():
            content = call.get("requestBody", {}).get("content", {}).get("application/json", {})
            for name, example in content.get("examples", {call["operationId"]: {}}).items():
                yield name, Method(send, verb, path, call, example.get("value", {}).get("task"))


def result_of(send: Send, job: dict[str, Any]) -> Any:
    """Wait for a job to end, and return its result."""
    pause = 0.05
    while job["state"] in ("queued", "running"):
        time.sleep(pause := min(1.2 * pause, 1))
        try:
            job = send("GET", f"/jobs/{job['id']}")
        except Error as error:
            if error.status != 503:  # Neo4j restarts during `forget`, and the job goes on.
                raise
    if job["state"] != "succeeded":
        raise Error(job["error"] or f"Job {job['id']} was cancelled.")
    return job["result"]


def in_path(id: str | int) -> str:
    return quote(str(id), safe="")
