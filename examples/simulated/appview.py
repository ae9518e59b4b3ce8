"""A simulated AppView on loopback, which is also the directory of DIDs and each account's server.

It answers from the timed events of `examples.simulated.jetstream`. Pages are short, as they may be.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from examples.simulated.jetstream import CID, iso

PAGE = 3


class AppView:
    """`faults` meet one call each: an HTTP status, or None. `lists` has the members by address."""

    def __init__(self, events, faults=(), lists=None):
        self.faults, self.lists, self.calls, self.servers = list(faults), lists or {}, [], {}
        self.records = {}
        for event in reversed(list(events)):
            did, commit = event["did"], event["commit"]
            address = f"at://{did}/{commit['collection']}/{commit['rkey']}"
            self.records[address] = did, commit["record"] | {"createdAt": iso(event["time_us"])}
        self.handles = {did: f"{did[8:]}.example.org" for did, _ in self.records.values()}
        view = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = view._answer(urlsplit(self.path))
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, address):
        method, query = address.path.rpartition(".")[2], parse_qs(address.query)
        self.calls.append((method, query))
        if fault := self.faults and self.faults.pop(0):
            return fault, {"error": "Unavailable"}
        if not address.path.startswith("/xrpc/"):
            did = address.path[1:]
            service = {"id": "#atproto_pds", "serviceEndpoint": self.servers.get(did, self.url)}
            return (200, {"service": [service]}) if did in self.handles else (404, {})
        try:
            assert max(map(len, query.values())) <= 25 and int(query.get("limit", [0])[0]) <= 100
            return 200, self._call(method, query, **{name: query[name][0] for name in query})
        except AssertionError, KeyError:
            return 400, {"error": "InvalidRequest"}

    def _call(self, method, query, uri=None, actor=None, cursor=0, **more):
        def page(key, items, **rest):
            end = int(cursor) + PAGE
            rest |= {"cursor": str(end)} if end < len(items) else {}
            return {key: items[int(cursor) : end], **rest}

        match method:
            case "getProfiles":
                dids = (d for d, name in self.handles.items() if {d, name} & {*query["actors"]})
                return {"profiles": [self._profile(did) | self._counts(did) for did in dids]}
            case "getPosts":
                return {"posts": [self._post(at) for at in query["uris"] if at in self.records]}
            case "getPostThread":
                return {"thread": self._thread(uri)}
            case "getAuthorFeed":
                self._profile(actor)
                entries = map(self._entry, self._find("feed.post", "feed.repost", by=actor))
                return page("feed", list(entries))
            case "getLikes":
                likes = (self.records[at] for at in self._find("feed.like", of=uri))
                items = [{"actor": self._profile(did), **_times(like)} for did, like in likes]
                return page("likes", items, uri=uri)
            case "getRepostedBy":
                return page("repostedBy", self._authors("feed.repost", uri), uri=uri)
            case "getFollowers":
                followers = self._authors("graph.follow", actor)
                return page("followers", followers, subject=self._profile(actor))
            case "getQuotes":
                return page("posts", [*map(self._post, self._answers("embed", "record", uri))])
            case "getList":
                return page(
                    "items", [{"subject": self._profile(d)} for d in self.lists[more["list"]]]
                )
            case "listRecords":
                found = self._find(more["collection"].removeprefix("app.bsky."), by=more["repo"])
                return page("records", [{"uri": at, "value": self.records[at][1]} for at in found])
        raise KeyError(method)

    def _find(self, *collections, by=None, of=None):
        """Records' addresses, newest first: all, or those `by` an account or `of` a subject."""
        return [
            address
            for address, (did, record) in self.records.items()
            if record["$type"].removeprefix("app.bsky.") in collections
            and by in (None, did)
            and (of is None or record["subject"] in (of, {"cid": CID, "uri": of}))
        ]

    def _answers(self, field, inner, address):
        records = ((at, self.records[at][1]) for at in self._find("feed.post"))
        return [at for at, r in records if r.get(field, {}).get(inner, {}).get("uri") == address]

    def _authors(self, collection, subject):
        return [self._profile(self.records[at][0]) for at in self._find(collection, of=subject)]

    def _profile(self, did):
        _, record = self.records.get(f"at://{did}/app.bsky.actor.profile/self", (did, {}))
        labels = [label | {"src": did} for label in record.get("labels", {}).get("values", ())]
        return {"did": did, "handle": self.handles[did], "labels": labels}

    def _counts(self, did):
        return {
            "followersCount": len(self._find("graph.follow", of=did)),
            "followsCount": len(self._find("graph.follow", by=did)),
            "postsCount": len(self._find("feed.post", by=did)),
            "createdAt": "2023-05-01T00:00:00.000Z",
        }

    def _post(self, address):
        did, record = self.records[address]
        view = {"uri": address, "cid": CID, "author": self._profile(did), "record": record}
        likes = len(self._find("feed.like", of=address))
        return view | {"indexedAt": record["createdAt"], "likeCount": likes}

    def _entry(self, address):
        did, record = self.records[address]
        if "subject" not in record:
            return {"post": self._post(address)}
        reason = {"by": self._profile(did), "uri": address, "indexedAt": record["createdAt"]}
        return {"post": self._post(record["subject"]["uri"]), "reason": reason}

    def _thread(self, address):
        replies = [*map(self._thread, self._answers("reply", "parent", address))]
        kind = "app.bsky.feed.defs#threadViewPost"
        return {"$type": kind, "post": self._post(address), "replies": replies}


def _times(record):
    return dict.fromkeys(("createdAt", "indexedAt"), record["createdAt"])
