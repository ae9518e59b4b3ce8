"""A download worker: claim requests, call X, write the answers, and only then settle."""

import time
from dataclasses import replace
from typing import Any

import httpx2
from redis import RedisError

from graph.core.db import Database
from graph.core.errors import Problem, Unavailable
from graph.state.x import ledger
from graph.state.x.ledger import Outcome, Request
from workers.collect.x import answers, client, endpoints
from workers.collect.x.answers import Answer
from workers.collect.x.billing import billed
from workers.collect.x.client import Halt
from workers.collect.x.endpoints import ENDPOINTS
from workers.collect.x.order import Order
from workers.collect.x.settings import micros
from workers.collect.x.vault import Credential

# Answers that share one write.
BATCH = 10
# A worker then gives its thread back, so that collections take turns.
SHIFT_SECONDS = 10
# How often an item that X failed on is asked for.
TRIES = 5
_LONGEST_PAUSE = 300


class Later(Exception):
    """No call can be made for `seconds`, for the reason in `note`."""

    def __init__(self, seconds: float, note: str) -> None:
        self.seconds, self.note = seconds, note


class Downloader:
    def __init__(self, db: Database, job: str, order: Order, http: httpx2.Client) -> None:
        self.db, self.job, self.order, self.http = db, job, order, http
        self.credentials = order.credentials()

    def work(self) -> None:
        ends = time.monotonic() + SHIFT_SECONDS
        while time.monotonic() < ends and (
            claimed := ledger.claim(self.db, self.order.collection, BATCH)
        ):
            time.sleep(max(0, min(self._batch(claimed, ends), ends - time.monotonic())))

    def _batch(self, claimed: list[Request], ends: float) -> float:
        """Return the seconds to pause for."""
        outcomes = [Outcome(request) for request in claimed]
        got: list[tuple[Outcome, Answer]] = []
        pause, note = 0.0, None
        for outcome in outcomes:
            try:
                if outcome.request.ids:
                    got += self._call(outcome)
                else:  # `forget` took them.
                    outcome.answered, outcome.counts = True, {"found": 0}
            except Later as later:
                pause, note = later.seconds, later.note
                outcome.delay = int(1000 * min(pause, _LONGEST_PAUSE))
            except RedisError, Unavailable:
                pause = 1
            except Problem as problem:
                ledger.halt(self.db, self.order.collection, self.job, str(problem))
                break
            if pause or time.monotonic() > ends:
                break
        if got:
            got[0][0].counts["rejected"] = answers.store(self.db, [answer for _, answer in got])
            got[0][0].counts["purged"] = self._purge(got)
        ledger.settle(self.db, self.order.collection, outcomes, note)
        return pause

    def _call(self, outcome: Outcome) -> list[tuple[Outcome, Answer]]:
        request = outcome.request
        taken = self.credentials.take(request.endpoint)
        if not isinstance(taken, tuple):
            raise Later(taken, f"X's rate limit lifts in {taken:.0f} s" if taken > 5 else "")
        credential, turn = taken
        path, response = ENDPOINTS[request.endpoint].path.format(request.ids[0]), None
        try:
            response = self.http.get(
                path, params=self._parameters(request), headers=client.bearer(credential)
            )
            if response.is_success:
                answer = Answer(path, response.json())
                self._account(outcome, answer, credential)
                return [(outcome, answer)]
        except (httpx2.HTTPError, ValueError, AttributeError, TypeError) as error:
            unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            request.doubtful |= not unsent
            raise self._back_off(request, "X is not answering") from None
        finally:
            self.credentials.limits.learn(turn, response)
        self._refused(request, response, credential)
        return []

    def _parameters(self, request: Request) -> dict[str, str]:
        asked = endpoints.fields(request.endpoint, self.order.settings, self.order.profiles)
        if name := ENDPOINTS[request.endpoint].parameter:
            return asked | {name: ",".join(request.ids[: request.size])}
        page = {"pagination_token": request.page} if request.page else {}
        return asked | page | {"max_results": str(request.size)}

    def _refused(self, request: Request, response: httpx2.Response, credential: Credential) -> None:
        """Return if the request can be tried again at once."""
        client.require_credit(response)
        status, kind = response.status_code, client.kind_of_refusal(response)
        if status >= 500:
            raise self._back_off(request, f"X answers with the error {status}")
        if status == 401:
            self.credentials.renew(credential)
        elif status == 403 and credential.donated and kind != "client-forbidden":
            self.credentials.retire(credential, "X forbids its use")
        elif status == 403:
            raise Halt(
                f"X does not let the token {credential.id} look up {request.endpoint}; "
                "check its scopes and the app's plan."
            )
        elif status == 400 and request.page and request.tries < TRIES:
            # The page's token has expired, and the list can only be read from its start.
            request.page, request.wanted, request.tries = None, self.order.limit, request.tries + 1
        elif status != 429:
            raise Halt(
                f"X refused a lookup of {request.endpoint} with the error {status}; check "
                "FLOCKGRAPH_X_API_URL, or try the other FLOCKGRAPH_X_VOCABULARY."
            )

    @staticmethod
    def _back_off(request: Request, reason: str) -> Later:
        request.failures += 1
        return Later(min(2 ** min(request.failures, 20) / 4, _LONGEST_PAUSE), f"{reason}; retrying")

    def _account(self, outcome: Outcome, answer: Answer, credential: Credential) -> None:
        request = outcome.request
        asked = request.ids[: request.size]
        failed, gone = answer.errors(gone=False), answer.errors(gone=True)
        if ENDPOINTS[request.endpoint].parameter:
            unsettled = sorted(set(asked) - answer.returned - gone) if failed else []
            missing = len(set(asked) - answer.returned) - len(unsettled)
            outcome.sequels = self._sequel(request, ids=request.ids[request.size :])
        else:
            unsettled = asked if failed and not answer.data else []
            missing = len(gone & set(asked))
            outcome.sequels = self._next_page(request, answer)
        retried = request.tries + 1 < TRIES
        if retried:
            outcome.sequels += self._sequel(request, ids=unsettled, tries=request.tries + 1)
        outcome.answered, outcome.asked = True, len(asked) - len(unsettled)
        outcome.cost = self._cost(request, answer, credential)
        outcome.counts = {
            "found": len(answer.data),
            "missing": missing,
            "failed": 0 if retried else len(unsettled),
        }

    def _next_page(self, request: Request, answer: Answer) -> list[Request]:
        page = (answer.body.get("meta") or {}).get("next_token")
        wanted = None if request.wanted is None else request.wanted - len(answer.data)
        if not page or (wanted is not None and wanted <= 0):
            return []
        return self._sequel(request, ids=request.ids, page=page, wanted=wanted)

    def _sequel(self, request: Request, ids: list[str], **changes: Any) -> list[Request]:
        if not ids:
            return []
        fresh = self.order.request(request.endpoint, ids)
        carried = ("page", "wanted", "window", "weight", "expires", "tries")
        sequel = replace(fresh, **{name: getattr(request, name) for name in carried} | changes)
        return [replace(sequel, size=min(sequel.size, sequel.wanted or sequel.size))]

    def _cost(self, request: Request, answer: Answer, credential: Credential) -> int:
        settings, of_posts = self.order.settings, request.endpoint == "tweets"
        posts = billed(credential, "posts", answer.posts + (answer.data if of_posts else []))
        users = billed(credential, "users", answer.users + ([] if of_posts else answer.data))
        return posts * micros(settings.post_price) + users * micros(settings.user_price)

    def _purge(self, got: list[tuple[Outcome, Answer]]) -> int:
        gone: dict[str, set[str]] = {"tweets": set(), "users": set()}
        for outcome, answer in got:
            if self.order.purge and outcome.request.endpoint in gone:
                named = answer.errors(gone=True) | {i["id"] for i in answer.data if answer.hides(i)}
                gone[outcome.request.endpoint] |= named & set(outcome.request.ids)
        deleted = {id for _, answer in got for id in answer.deleted()}
        return sum(
            len(answers.purge(self.db, ids, deleted, users=name == "users"))
            for name, ids in gone.items()
        )
