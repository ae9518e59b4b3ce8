"""How an operation is declared, found and run."""

lazy from workers.operations.core.context import Context, Queued
lazy from workers.operations.core.declaration import Operation, job, operation
lazy from workers.operations.core.requests import ById, Id, Page, RemoteLimit, Request
lazy from workers.operations.core.roles import Role

__all__ = [
    "ById",
    "Context",
    "Id",
    "Operation",
    "Page",
    "Queued",
    "RemoteLimit",
    "Request",
    "Role",
    "job",
    "operation",
]
