"""A simulated Bluesky: events, and a loopback server that speaks both versions of Jetstream."""

import bisect
import json
import random
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

NSID = "network.bsky.jetstream.subscribeEvents"
V1, V2 = "/subscribe", f"/xrpc/{NSID}"
CID = "bafyrei" + "a" * 52
# Of a hundred events.
MIX = {"like": 66, "post": 11, "repost": 10, "follow": 7, "delete": 4.5, "other": 1.5}
# Microseconds. On version 2, a time as cursor leads to the start of its segment.
SEGMENT = 55 * 60 * 10**6
_WORDS = [f"word{n}" for n in range(5000)]


def iso(micros):
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)).isoformat()


def uri(did, rkey, collection="feed.post"):
    return f"at://{did}/app.bsky.{collection}/{rkey}"


def ref(address):
    return {"cid": CID, "uri": address}


def commit(did, collection, rkey, record=None):
    """An event that still lacks its time. Without a record, it is a delete."""
    name = f"app.bsky.{collection}"
    body = {"rev": "3l3qo2vutsw2b", "operation": "delete", "collection": name, "rkey": rkey}
    if record is not None:
        record = {"$type": name, "createdAt": "2024-09-09T19:46:02.102Z", **record}
        body |= {"operation": "create", "record": record, "cid": CID}
    return {"did": did, "kind": "commit", "commit": body}


def post(did, rkey, text="text", **more):
    return commit(did, "feed.post", rkey, {"text": text, **more})


def like(did, rkey, address, collection="feed.like"):
    return commit(did, collection, rkey, {"subject": ref(address)})


def follow(did, rkey, other):
    return commit(did, "graph.follow", rkey, {"subject": other})


def account(did, status=None):
    body = {"did": did, "seq": 1, "active": not status} | ({"status": status} if status else {})
    return {"did": did, "kind": "account", "account": body}


def identity(did, handle=None):
    """Today's relay names no handle."""
    body = {"did": did, "seq": 1} | ({"handle": handle} if handle else {})
    return {"did": did, "kind": "identity", "identity": body}


def sync(did):
    """The account's records follow this again, with the same time. Version 1 has neither."""
    return {"did": did, "kind": "sync", "sync": {"did": did, "seq": 1, "rev": "3l3qo2vutsw2b"}}


def timed(events, start, step=1000):
    """Give events their times, in microseconds."""
    return ({"time_us": start + n * step, **event} for n, event in enumerate(events))


def traffic(count, users, seed=0):
    """Events in the proportions of MIX. A few accounts and posts draw much of the activity."""
    rng = random.Random(seed)
    posts, records = [], []

    def user(skew=2):
        return (
            f"did:plc:{int(users * rng.random() ** skew) * 0x9E3779B97F4A7C15F39CC061 % 2**96:024x}"
        )

    def target():
        if not posts or rng.random() < 0.1:  # One from before the stream began.
            number = rng.randrange(users)
            return uri(user(), f"old{number:010}")
        place = len(posts) - int(len(posts) ** rng.random() ** 0.3)
        return posts[place - place % 50 if rng.random() < 0.4 else place]

    def content():
        more = {"langs": [rng.choice(("en", "en", "en", "ja", "pt", "de"))]}
        if rng.random() < 0.4:
            more["reply"] = dict.fromkeys(("root", "parent"), ref(target()))
        elif rng.random() < 0.15:
            more["embed"] = {"$type": "app.bsky.embed.record", "record": ref(target())}
        features = [
            {"tag": rng.choice(_WORDS)},
            {"uri": f"https://example.org/{rng.randrange(count)}"},
            {"did": user()},
        ]
        more["facets"] = [{"features": [f]} for f in features if rng.random() < 0.15]
        return {"text": " ".join(rng.choices(_WORDS, k=14)), **more}

    for number, kind in enumerate(rng.choices(list(MIX), list(MIX.values()), k=count)):
        did, rkey = user(), f"3l{number:011}"
        if kind == "post":
            event = commit(did, "feed.post", rkey, content())
            posts.append(uri(did, rkey))
        elif kind == "follow":
            event = follow(did, rkey, user(4))
        elif kind in ("like", "repost"):
            event = like(did, rkey, target(), f"feed.{kind}")
        elif kind == "delete":
            earlier = (did, rng.choice(("feed.like", "graph.follow", "feed.post")), f"old{rkey}")
            yield commit(*(rng.choice(records) if records and rng.random() < 0.6 else earlier))
            continue
        else:
            if (draw := rng.random()) < 0.6:
                profile = {"displayName": f"user {number}", "description": content()["text"]}
                yield commit(did, "actor.profile", "self", profile)
            elif draw < 0.99:
                yield identity(did, f"user{number}.example.org")
            else:
                yield account(user(1), "deleted")
            continue
        records.append((did, event["commit"]["collection"].removeprefix("app.bsky."), rkey))
        yield event


class Jetstream:
    """Without a cursor it starts at the event numbered `tip`, as if that were happening just then.

    `faults` meet one connection each: an HTTP status, or ("cut" | "slow", after so many events).
    Events before `floor` are past the replay window.
    """

    def __init__(self, events=(), faults=()):
        self.times, self.frames, self.requests = [], [], []
        self.faults, self.floor, self.tip = list(faults), 0, 0
        self._more, self._closed = threading.Condition(), False
        self.add(events)
        self._server = serve(
            self._send, "127.0.0.1", 0, process_request=self._admit, ping_interval=None
        )
        self.host = f"127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._more:
            self._closed = True
            self._more.notify_all()
        self._server.shutdown()

    def url(self, path=V1):
        return f"ws://{self.host}{path}"

    def add(self, events):
        with self._more:
            for event in events:
                self.times.append(event["time_us"])
                self.frames.append(event.get("raw") or json.dumps(event))
            self._more.notify_all()

    def _admit(self, connection, request):
        address = urlsplit(request.path)
        query = parse_qs(address.query)
        self.requests.append(query)
        if address.path not in (V1, V2):
            return connection.respond(404, "")
        if address.path == V2 and any(name.startswith("wanted") for name in query):
            return connection.respond(400, '{"error": "InvalidRequest"}')
        fault = self.faults.pop(0) if self.faults else (None, -1)
        if isinstance(fault, int):
            return connection.respond(fault, "")
        is_v2, cursor = address.path == V2, int(query.get("cursor", [0])[0])
        oldest = bisect.bisect_left(self.times, self.floor)
        if cursor >= 10**15:
            first = bisect.bisect_left(self.times, max(cursor - SEGMENT * is_v2, self.floor))
        elif not cursor:
            first = max(self.tip, oldest)
        elif (first := min(cursor - 1, len(self.times))) < oldest:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        dids = query.get("dids" if is_v2 else "wantedDids")
        connection.plan = (is_v2, 10**15 <= cursor < self.floor, first, dids, *fault)
        return None

    def _send(self, connection):
        is_v2, is_outdated, first, dids, fault, after = connection.plan
        place = first
        with suppress(ConnectionClosed):
            if is_v2 and is_outdated:
                info = {"$type": f"{NSID}#info", "name": "OutdatedCursor"}
                connection.send(json.dumps({"$type": "message", "payload": info}))
            while place - first != after:
                if place == len(self.frames):
                    with self._more:
                        self._more.wait_for(lambda n=place: self._closed or n < len(self.frames))
                    if self._closed:
                        return
                frame = self.frames[place]
                if not dids or json.loads(frame)["did"] in dids:
                    connection.send(_v2(json.loads(frame), place + 1) if is_v2 else frame)
                place += 1
            if fault == "cut":
                connection.socket.shutdown(socket.SHUT_RDWR)
            elif is_v2:
                connection.send(json.dumps({"$type": "error", "error": "ConsumerTooSlow"}))


def _v2(event, seq):
    kind = event["kind"]
    head = {"$type": f"{NSID}#{kind}", "seq": seq, "did": event["did"]}
    body = event["commit"] if kind == "commit" else {kind: event[kind]}
    return json.dumps(
        {"$type": "message", "payload": head | {"time": iso(event["time_us"])} | body}
    )
