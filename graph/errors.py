"""Failures that users can act on. Each message is one sentence naming cause and cure."""


class Problem(Exception):
    """Bad input. The CLI prints the message; REST sends it with `status`."""

    status = 400


class NotFound(Problem):
    status = 404


class NotReady(Problem):
    """The request is fine, but something must happen first, such as a load or a training."""

    status = 409


class TooLarge(Problem):
    status = 413


class Unavailable(Problem):
    """A server that the request needs is down or busy."""

    status = 503
