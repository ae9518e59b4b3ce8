"""The API itself: rate limits, billing, faults and the sampled stream."""

import json
import logging
import math
import random
import re
import threading
import time
from collections import Counter, deque

from flask import Flask, Response, g, request
from werkzeug.serving import make_server

from tests.workers.collect.x.simulator.accounts import Accounts
from tests.workers.collect.x.simulator.shapes import PROBLEMS, Asked, item_error, refuse
from tests.workers.collect.x.simulator.world import World

# Calls in a window, for an app and for a user.
LIMITS = {
    "tweets": (3500, 5000),
    "users": (300, 900),
    "by": (300, 900),
    "me": (0, 75),
    "followers": (300, 300),
    "following": (300, 300),
    "liking_users": (0, 75),
    "retweeted_by": (75, 75),
    "recent": (450, 300),
    "all": (300, 0),
    "stream": (50, 0),
}
PRICES = {"post": 5000, "user": 10_000, "recent": 5000, "all": 10_000}

logging.getLogger("werkzeug").setLevel(logging.ERROR)


class Simulator:
    """Serves at `url` within a `with` block. Its attributes can be changed as it runs."""

    def __init__(self, world=None):
        self.world, self.accounts, self.vocabulary = world or World(), Accounts(), "tweet"
        # One limit for all lookups, in place of LIMITS.
        self.limit, self.window_seconds = None, 900
        # Faults for the next calls: a status, "usage-capped", or "cut" for a billed, broken answer.
        self.faults = deque()
        self.fault_rate = 0.0
        # Ids that fail with an internal error, this many times each.
        self.flaky = Counter()
        self.credit = math.inf
        # Called when an answer is billed but not yet sent.
        self.before_answer = lambda: None
        self.has_stream, self.stream_seconds = True, math.inf
        # The longest page of a list, and the pagination tokens that still work.
        self.page_length, self.pages = 1000, {}
        # The ids of the posts that any search finds, newest first.
        self.matches = []

        # What happened: (kind, id, day) of all that was billed, each id looked up, calls by owner.
        self.billed, self.asked, self.calls = set(), Counter(), Counter()
        self.over_limit = self.connections = 0
        self._windows, self.streaming, self._closed = {}, False, False
        self._lock, self._random = threading.RLock(), random.Random(0)

    @property
    def spent(self):
        with self._lock:
            return sum(PRICES[kind] for kind, _, _ in self.billed) / 1e6

    @property
    def paid_posts(self):
        with self._lock:
            return {id for kind, id, _ in self.billed if kind == "post"}

    def __enter__(self):
        app = Flask(__name__)
        app.get("/i/oauth2/authorize")(self.accounts.authorize)
        app.post("/2/oauth2/token")(self.accounts.token)
        app.post("/2/oauth2/revoke")(self.accounts.revoke)
        app.get("/2/tweets")(self._posts)
        app.get("/2/users")(app.get("/2/users/by")(self._users))
        app.get("/2/users/me")(self._me)
        app.get("/2/users/<id>/<any(followers, following):kind>")(self._list)
        app.get("/2/tweets/<id>/<any(liking_users, retweeted_by):kind>")(self._list)
        app.get("/2/tweets/search/<any(recent, all):kind>")(self._found)
        app.get("/2/users/<id>/tweets")(self._found)
        app.get("/2/tweets/counts/<any(recent, all):kind>")(self._count)
        app.get("/2/tweets/sample/stream")(self._stream)
        app.before_request(self._admit)
        app.after_request(self._with_limits)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed = True
        self._server.shutdown()

    def _admit(self):
        if "oauth2" in request.path or not request.url_rule:
            return
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not (grant := self.accounts.grant(token)):
            refuse(401, "unauthorized", type="about:blank")
        name, g.owner = request.path.rpartition("/")[2], grant.owner
        if not (limit := LIMITS[name][grant.is_user]) or (name == "stream" and not self.has_stream):
            refuse(403, "client-forbidden")
        limit = limit if name == "stream" else self.limit or limit
        with self._lock:
            self.calls[grant.owner] += 1
            used, reset = self._windows.get((grant.owner, name), (0, 0))
            if time.time() >= reset:
                used, reset = 0, math.ceil(time.time() + self.window_seconds)
            self._windows[grant.owner, name] = used + 1, reset
            g.limits = {"limit": limit, "remaining": max(limit - used - 1, 0), "reset": reset}
            self.over_limit += used >= limit
            g.fault = self.faults.popleft() if self.faults and name != "stream" else None
            if name != "stream" and self._random.random() < self.fault_rate:
                g.fault = self._random.choice([500, 502, 503, "cut"])
            if used >= limit or g.fault == 429:
                refuse(429, "rate-limit-exceeded")
            if g.fault == "usage-capped":
                refuse(429, "usage-capped")
            if self.credit < math.inf and self.spent >= self.credit:
                refuse(402, "credits-depleted")
            if isinstance(g.fault, int):
                refuse(g.fault, "failure", type="about:blank")

    def _with_limits(self, response):
        response.headers.update({f"x-rate-limit-{k}": v for k, v in g.get("limits", {}).items()})
        return response

    def _bill(self, posts, users):
        day = int(time.time() // 86_400)
        with self._lock:
            self.billed |= {("post", post["id"], day) for post in posts}
            self.billed |= {("user", user["id"], day) for user in users}

    def _answer(self, posts=(), users=(), **body):
        self._bill(posts, users)
        self.before_answer()
        text = json.dumps({key: value for key, value in body.items() if value})
        return Response(text[: len(text) // 2] if g.fault == "cut" else text, 200)

    def _looked_up(self, resource, names, present):
        """The names that are there, and an error for each other one."""
        pattern = r"\w{1,15}" if "usernames" in request.args else r"\d{1,19}"
        if len(names) > 100 or not all(re.fullmatch(pattern, name) for name in names):
            refuse(400, "invalid-request")
        found, errors = [], []
        with self._lock:
            self.asked.update(names)
            for name, is_there in zip(names, present(names), strict=True):
                kind = self.world.gone.get(name, None if is_there else "resource-not-found")
                if self.flaky[name] > 0:
                    self.flaky[name] -= 1
                    kind = "internal-error"
                found += [] if kind else [name]
                errors += [item_error(kind, resource, name)] if kind else []
        return found, errors

    def _posts(self):
        ids, world = request.args["ids"].split(","), self.world
        ids, errors = self._looked_up("tweet", ids, lambda ids: world.exists([*map(int, ids)]))
        return self._with_includes(ids, errors=errors)

    def _matching(self, author=None):
        start, end = (request.args.get(name) for name in ("start_time", "end_time"))
        is_timed = all(re.fullmatch(r"[\d-]+T[\d:]+Z", at) for at in (start, end) if at)
        if not (is_timed and (author or request.args["query"].count("(") == 0)):
            refuse(400, "invalid-request", errors=[{"message": "There were errors in the query"}])
        return [
            post["id"]
            for post in map(self.world.post, self.matches)
            if author in (None, post["author_id"])
            and (start or "")[:19] <= post["created_at"][:19] < (end or "9")[:19]
        ]

    def _found(self, kind=None, id=None):
        least, most = {"recent": (10, 100), "all": (10, 500), None: (5, 100)}[kind]
        ids, meta = self._page(self._matching(id), least, most)
        return self._with_includes(ids, meta=meta)

    def _count(self, kind):
        total = len(self._matching())
        self.billed.add((kind, len(self.billed), 0))
        return self._answer(meta={"total_tweet_count": total})

    def _page(self, items, least, most):
        size, token = int(request.args["max_results"]), request.args.get("pagination_token")
        if not least <= size <= most or (token and token not in self.pages):
            refuse(400, "invalid-request")
        first = self.pages.get(token, 0)
        last = first + min(size, self.page_length)
        meta = {"result_count": len(items[first:last])}
        if last < len(items):
            meta["next_token"] = f"page{self._random.getrandbits(64)}"
            self.pages[meta["next_token"]] = last
        return items[first:last], meta

    def _with_includes(self, ids, **more):
        asked, world = Asked(self.vocabulary), self.world
        posts, includes = [world.post(id) for id in ids], {}
        if "author_id" in asked.expansions:
            authors = {post["author_id"] for post in posts}
            includes["users"] = [asked.user(world.user(id)) for id in authors]
        if asked.expansions - {"author_id"}:
            targets = {r["id"] for post in posts for r in post.get("referenced_tweets", ())}
            includes["tweets"] = [asked.post(world.post(id)) for id in targets]
        return self._answer(
            posts + includes.get("tweets", []),
            includes.get("users", ()),
            data=[asked.post(post) for post in posts],
            includes=posts and asked.worded(includes),
            **more,
        )

    def _users(self):
        asked = Asked(self.vocabulary)
        names = (request.args.get("ids") or request.args["usernames"]).split(",")
        names, errors = self._looked_up(
            "user", names, lambda names: [re.fullmatch(r"(user_)?\d+", name) for name in names]
        )
        users = [asked.user(self.world.user(name.removeprefix("user_"))) for name in names]
        return self._answer(users=users, data=users, errors=errors)

    def _me(self):
        user = Asked(self.vocabulary).user(self.world.user(g.owner))
        return self._answer(users=[user], data=user)

    def _list(self, id, kind):
        asked, of_user = Asked(self.vocabulary), kind.startswith("follow")
        listed, meta = self._page(self.world.listed(kind, id), 1, 1000 if of_user else 100)
        _, errors = self._looked_up("user" if of_user else "tweet", [id], lambda _: [True])
        if errors:
            return self._answer(errors=errors)
        users = [asked.user(self.world.user(user)) for user in listed]
        return self._answer(users=users, data=users, meta=meta)

    def _stream(self):
        asked, minutes = Asked("tweet"), int(request.args.get("backfill_minutes", 0))
        if not 0 <= minutes <= 5:
            refuse(400, "invalid-request")
        with self._lock:
            if self.streaming:
                refuse(429, "streaming-connection", connection_issue="TooManyConnections")
            self.streaming = True
            self.connections += 1
        return Response(self._lines(asked, minutes, announce=self.connections % 2))

    def _lines(self, asked, minutes, announce):
        try:
            opened = time.time()
            sent = int(opened * 1000) - minutes * 60_000
            while not self._closed and time.time() < opened + self.stream_seconds:
                until = min(int(time.time() * 1000), sent + 2000)
                ids, sent = self.world.between(sent, until, self.world.sampled).tolist(), until
                self._random.shuffle(ids)
                posts = [asked.post(self.world.post(str(id))) for id in ids + ids[:1]]
                lines = (json.dumps({"data": post}, ensure_ascii=False) for post in posts)
                yield "".join(f"{line}\r\n" for line in lines) or "\r\n"
                self._bill(posts, ())
                time.sleep(0.2 if sent > time.time() * 1000 - 1000 else 0)
            if announce:
                yield (
                    json.dumps({"errors": [{"type": f"{PROBLEMS}operational-disconnect"}]}) + "\r\n"
                )
        finally:
            self.streaming = False
