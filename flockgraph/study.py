"""A connection to one study."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import httpx2
lazy from neo4j import GraphDatabase
lazy from py2neo.ogm import ModelMatch, Repository

from flockgraph.errors import Error, notebook_extra
from flockgraph.local import Local
from flockgraph.operations import Method, in_path, methods
lazy from flockgraph import frames
lazy from flockgraph.objects import Tweet, User

with notebook_extra():
    import pandas as pd

# The most that the server scores without a job.
PAIRS_A_CALL = 1_000
# The option that `export` repeats for each list of its request.
_OPTIONS = {f"{name}s": name for name in ("hashtag", "word", "lang", "source")} | {"param": "param"}
_BOT_SCORES = """
    MATCH (u:User) WHERE u.id > $after AND u.bot_score IS NOT NULL
    RETURN u.id AS user_id, u.screen_name AS screen_name, u.bot_score AS bot_score ORDER BY u.id
"""


def connect(
    study: str | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    bolt: Mapping[str, str] | None = None,
    role: Literal["reader", "writer", "admin"] = "reader",
) -> Study:
    """Connect to a study of this machine, starting it if need be, or to a server by `url`.

    Without a name it is the study that the command line would use. A server needs a `token`, and
    for objects also `bolt`, which is what `flockgraph credentials` prints there.
    """
    if url is not None:
        if study is not None or not token:
            raise Error("Give either a study's name, or a url with a token.")
        return Study(url, token, bolt)
    local = Local(study)
    try:
        return Study(local.url, token or local.token(role), bolt, local)
    except Error as error:
        if token or error.status != 401:
            raise
        return Study(local.url, local.token(role, renew=True), bolt, local)


class Study:
    """Made by `connect`. Every failure is a `flockgraph.Error`.

    Besides the methods below, it has one for each of the server's operations; `dir` lists them.
    """

    def __init__(
        self,
        url: str,
        token: str,
        bolt: Mapping[str, str] | None = None,
        local: Local | None = None,
    ) -> None:
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self._local, self._bolt, self._open = local, bolt, ExitStack()
        # A proxy must not see a local study's token.
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {token.strip()}"}, timeout=600, trust_env=not local
        )
        self._open.enter_context(self._http)
        try:
            self.request("GET", "/jobs", params={"limit": 1})
        except Error:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"<flockgraph.Study at {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Method:
        if name.startswith("_") or name not in self._methods:
            raise AttributeError(f"A study has no {name!r}", name=name, obj=self)
        return self._methods[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._methods})

    def close(self) -> None:
        self._open.close()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The JSON reply of any call under /api/v1. `options` are httpx2's, such as `json`."""
        return self._send(method, path, **options)[1]

    def query(self, cypher: str, /, **parameters: Any) -> pd.DataFrame:
        """The rows of a read-only query: all of them over Bolt, and over REST up to its limit."""
        if self._local or self._bolt:
            return frames.over_bolt(self._driver, cypher, frames.plain(parameters))
        body = {"cypher": cypher, "parameters": frames.plain(parameters)}
        return frames.from_reply(self.request("POST", "/query", json=body))

    def saved(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """The rows of a saved query."""
        body = {"parameters": frames.plain(parameters)}
        return frames.from_reply(self.request("POST", f"/saved/{in_path(name)}/run", json=body))

    def saved_queries(self) -> pd.DataFrame:
        return pd.DataFrame(self.request("GET", "/saved")["queries"])

    def predict(
        self,
        pairs: pd.DataFrame | Iterable[tuple[Any, ...]],
        *,
        model: str | None = None,
        explain: bool = False,
        write_back: bool = False,
    ) -> pd.DataFrame:
        """Scores for rows of `user_id`, `tweet_id` and maybe `at`, in order, with their index."""
        asked = frames.pairs(pairs)
        rows = frames.plain(asked.to_dict("records"))
        body: dict[str, Any] = {"model": model, "explain": explain, "write_back": write_back}
        scored, reply = self._in_parts("/predictions", "pairs", rows, body)
        return frames.scores(scored, reply).set_axis(asked.index)

    def forecast(self, posts: pd.DataFrame | Iterable[str | int], **options: Any) -> pd.DataFrame:
        """Forecasts for tweets' ids, or for rows of `tweet_id` or of `author_id` and `text`.

        Rows may have `at`, and keep their index. `options`: `model`, `explain`, `write_back`.
        """
        table = posts if isinstance(posts, pd.DataFrame) else pd.DataFrame({"tweet_id": [*posts]})
        rows, reply = self._in_parts("/forecasts", "posts", frames.posts(table), options)
        return frames.forecasts(rows, reply).set_axis(table.index)

    def rising(self, **options: Any) -> pd.DataFrame:
        """The posts that are forecast to gain most. `options`: `limit`, `at`, `model`."""
        reply = self.request("GET", "/rising", params=frames.plain(options))
        return frames.forecasts(reply["forecasts"], reply)

    def recommendations(self, user_id: str | int, **options: Any) -> pd.DataFrame:
        """The best tweets for a user. `options`: `limit`, `action`, `at`, `model`, `explain`."""
        return self._ranked(f"/users/{in_path(user_id)}/recommendations", "tweets", options)

    def audience(self, tweet_id: str | int, **options: Any) -> pd.DataFrame:
        """The users most likely to engage with a tweet, with the same `options`."""
        return self._ranked(f"/tweets/{in_path(tweet_id)}/audience", "users", options)

    def bot_score(self, user_id: str | int) -> dict[str, Any]:
        """One user's score from the active model, with its reasons."""
        return dict(self.request("GET", f"/users/{in_path(user_id)}/bot-score"))

    def bot_scores(self) -> pd.DataFrame:
        """Every score that `flockgraph score-bots` has written."""
        rows: list[list[Any]] = []
        while True:
            body = {"cypher": _BOT_SCORES, "parameters": {"after": rows[-1][0] if rows else ""}}
            reply = self.request("POST", "/query", json=body)
            rows += reply["rows"]
            if not reply["truncated"]:
                return pd.DataFrame(rows, columns=reply["columns"])

    def ingest(self, *files: str | os.PathLike[str], **options: Any) -> dict[str, Any]:
        """Upload files and load them, with the options of `flockgraph load` as keywords."""
        if isinstance(columns := options.get("columns"), dict):
            options["columns"] = ",".join(f"{field}={name}" for field, name in columns.items())
        with ExitStack() as stack:
            parts = [("file", stack.enter_context(Path(file).open("rb"))) for file in files]
            return dict(self.request("POST", "/ingest", params=options, files=parts))

    def export(self, out: str | os.PathLike[str], **options: Any) -> dict[str, Any]:
        """Run `flockgraph export`, with `min_weight=2` for `--min-weight 2`, and so on."""
        if isinstance(where := options.get("where"), Mapping):
            options["where"] = [f"{column}={value}" for column, value in where.items()]
        if not self._local:
            return self._download(Path(out), frames.plain(options))
        arguments = []
        for name, given in options.items():
            flag = f"--{_OPTIONS.get(name, name).replace('_', '-')}"
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None and value is not False:
                    text = value.isoformat() if isinstance(value, date) else value
                    arguments.append(flag if value is True else f"{flag}={text}")
        return dict(self._local.run("export", f"--out={os.fspath(out)}", *arguments, "--json"))

    @cached_property
    def repository(self) -> Repository:
        """py2neo's way to the objects; its `graph` takes anything else."""
        login = self._login
        repository = Repository(login["bolt_url"], auth=(login["user"], login["password"]))
        self._open.callback(repository.graph.service.connector.close)
        return repository

    @property
    def users(self) -> ModelMatch:
        """All users, to narrow with `.where(verified=True)`, `.order_by(…)` and `.limit(…)`."""
        return self.repository.match(User)

    @property
    def tweets(self) -> ModelMatch:
        return self.repository.match(Tweet)

    def user(self, id_or_handle: str | int) -> User:
        key = str(id_or_handle)
        for wanted in ({"id": key}, {"handle": key.removeprefix("@").casefold()}):
            if (user := self.users.where(**wanted).first()) is not None:
                return user
        raise Error(f"There is no user with the id or handle {key!r}.")

    def tweet(self, id: str | int) -> Tweet:
        if (tweet := self.tweets.where(id=str(id)).first()) is None:
            raise Error(f"There is no tweet {str(id)!r}.")
        return tweet

    @cached_property
    def _login(self) -> Mapping[str, str]:
        if self._bolt:
            return self._bolt
        if not self._local:
            raise Error(
                "Objects need Bolt; connect with bolt= what `flockgraph credentials` prints."
            )
        return dict(self._local.run("credentials"))

    @cached_property
    def _driver(self) -> Any:
        login = self._login
        auth = (login["user"], login["password"])
        driver = GraphDatabase.driver(
            login["bolt_url"], auth=auth, notifications_min_severity="OFF"
        )
        return self._open.enter_context(driver)

    @cached_property
    def _methods(self) -> dict[str, Method]:
        return dict(methods(self.request))

    def _send(self, method: str, path: str, **options: Any) -> tuple[httpx2.Response, Any]:
        """The reply and its content: JSON, or the bytes of a download."""
        try:
            reply = self._http.request(method, f"{self.url}/api/v1{path}", **options)
            content: Any = reply.content if "Content-Disposition" in reply.headers else reply.json()
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise Error(
                f"No flockgraph answers at {self.url} ({error}); check the address, "
                "and that `flockgraph up` was run there."
            ) from error
        if not reply.is_success:
            raise Error(content.get("detail", reply.reason_phrase), reply.status_code)
        return reply, content

    def _download(self, out: Path, options: dict[str, Any]) -> dict[str, Any]:
        """Export over REST, whose request has lists where the command repeats an option."""
        for field, option in _OPTIONS.items():
            if values := options.pop(option, None):
                options[field] = values if isinstance(values, list) else [values]
        request = {"format": out.suffix.lower().removeprefix("."), **options}
        reply, content = self._send("POST", "/export", json=request)
        out.write_bytes(content)
        return {"out": str(out), **self.get_job(reply.headers["X-Job"])["result"]}

    def _in_parts(
        self, path: str, field: str, rows: list[Any], body: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Post `rows` as the body's `field`. Returns the joined answers, and the last reply."""
        answers = []
        for first in range(0, max(len(rows), 1), PAIRS_A_CALL):
            reply = self.request(
                "POST", path, json=body | {field: rows[first : first + PAIRS_A_CALL]}
            )
            body["model"] = reply["model"]  # Another may become the active one meanwhile.
            answers += reply[path.removeprefix("/")]
        return answers, reply

    def _ranked(self, path: str, entries: str, options: dict[str, Any]) -> pd.DataFrame:
        reply = self.request("GET", path, params=frames.plain(options))
        return frames.scores(reply[entries], reply)
