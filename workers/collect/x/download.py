"""A download worker: claim requests, call X, write the answers, and only then settle."""

import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import httpx2
from redis import RedisError

from graph.core.db import Database
from graph.core.errors import NotFound, Problem, Unavailable
from graph.state import jobs
from graph.state.x import ledger, requests
from graph.state.x.requests import Outcome, Request
from workers.collect.x import answers, client, endpoints
from workers.collect.x.answers import Answer
from workers.collect.x.billing import newly_billed
from workers.collect.x.client import Halt
from workers.collect.x.credentials import shared_redis
from workers.collect.x.endpoints import ENDPOINTS
from workers.collect.x.order import Order
from workers.collect.x.settings import micros
from workers.collect.x.vault import Credential

REQUESTS_PER_WRITE = 10
# After a shift a worker gives its thread back, so that collections take turns.
SHIFT_SECONDS = 10
# How often an item that X failed on is asked for.
MAX_TRIES = 5
_LONGEST_PAUSE = 300


class RetryLater(Exception):
    """No call can be made for `seconds`, for the reason in `note`."""

    def __init__(self, seconds: float, note: str) -> None:
        self.seconds, self.note = seconds, note


def run_shift(job_id: str, slot: str) -> None:
    """Download for a job for SHIFT_SECONDS, and then free `slot`, this worker's key in Redis."""
    try:
        # What a shift leaves unsettled is handed out again when its lease ends.
        with closing(Database()) as db, suppress(Unavailable, NotFound):
            order = Order(**jobs.get(db, job_id)["parameters"])
            with client.connect(order.settings) as http:
                Downloader(db, job_id, order, http).work()
    finally:
        with suppress(RedisError):
            shared_redis().delete(slot)


class Downloader:
    def __init__(self, db: Database, job: str, order: Order, http: httpx2.Client) -> None:
        self.db, self.job, self.order, self.http = db, job, order, http
        self.credentials, self.recorder = order.credentials(), order.recorder(db)

    def work(self) -> None:
        deadline = time.monotonic() + SHIFT_SECONDS
        while time.monotonic() < deadline and (
            claimed := requests.claim(self.db, self.order.collection, REQUESTS_PER_WRITE)
        ):
            time.sleep(max(0, min(self._download(claimed, deadline), deadline - time.monotonic())))

    def _download(self, claimed: list[Request], deadline: float) -> float:
        """Make the calls, write their answers and settle them. Return the seconds to pause."""
        outcomes = [Outcome(request) for request in claimed]
        answered: list[tuple[Outcome, Answer]] = []
        pause, note = 0.0, None
        for outcome in outcomes:
            try:
                if outcome.request.ids:
                    answered += self._call(outcome)
                else:  # `forget` took them.
                    outcome.answered, outcome.counts = True, {"found": 0}
            except RetryLater as later:
                pause, note = later.seconds, later.note
                outcome.delay = int(1000 * min(pause, _LONGEST_PAUSE))
            except RedisError, Unavailable:
                pause = 1
            except Problem as problem:
                ledger.halt(self.db, self.order.collection, self.job, str(problem))
                break
            if pause or time.monotonic() > deadline:
                break
        if answered:
            answered[0][0].counts["rejected"] = answers.store(
                self.recorder, [answer for _, answer in answered]
            )
            answered[0][0].counts["purged"] = self._purge(answered)
        requests.settle(self.db, self.order.collection, outcomes, note)
        return pause

    def _call(self, outcome: Outcome) -> list[tuple[Outcome, Answer]]:
        """Call X once and fill in `outcome`. Return it with the answer, or nothing if refused."""
        request = outcome.request
        time.sleep(ENDPOINTS[request.endpoint].pause)
        taken = self.credentials.take(request.endpoint)
        if not isinstance(taken, tuple):
            raise RetryLater(taken, f"X's rate limit lifts in {taken:.0f} s" if taken > 5 else "")
        credential, ticket = taken
        path, response = ENDPOINTS[request.endpoint].path.format(request.ids[0]), None
        try:
            response = self.http.get(
                path, params=self._parameters(request), headers=client.bearer(credential)
            )
            if response.is_success:
                answer = Answer(path, response.json())
                self._fill_outcome(outcome, answer, credential)
                return [(outcome, answer)]
        except (httpx2.HTTPError, ValueError, AttributeError, TypeError) as error:
            unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            request.doubtful |= not unsent
            raise self._back_off(request, "X is not answering") from None
        finally:
            self.credentials.limits.learn(ticket, response)
        self._handle_refusal(request, response, credential)
        return []

    def _parameters(self, request: Request) -> dict[str, str]:
        fields = endpoints.fields(request.endpoint, self.order.settings, self.order.profiles)
        if name := ENDPOINTS[request.endpoint].parameter:
            return fields | {name: ",".join(request.ids[: request.size])}
        page = {"pagination_token": request.page} if request.page else {}
        return fields | self.order.filters | page | {"max_results": str(request.size)}

    def _handle_refusal(
        self, request: Request, response: httpx2.Response, credential: Credential
    ) -> None:
        """Raise `RetryLater` or `Halt`, or return if the request can be tried again at once."""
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
        elif status == 400 and request.page and request.tries < MAX_TRIES:
            # The page's token has expired, and the list can only be read from its start.
            request.page, request.wanted, request.tries = None, self.order.limit, request.tries + 1
        elif status != 429:
            raise Halt(
                f"X refused a lookup of {request.endpoint} with the error {status}; check "
                "FLOCKGRAPH_X_API_URL, or try the other FLOCKGRAPH_X_VOCABULARY."
            )

    @staticmethod
    def _back_off(request: Request, reason: str) -> RetryLater:
        request.failures += 1
        return RetryLater(
            min(2 ** min(request.failures, 20) / 4, _LONGEST_PAUSE), f"{reason}; retrying"
        )

    def _fill_outcome(self, outcome: Outcome, answer: Answer, credential: Credential) -> None:
        request = outcome.request
        ids = request.ids[: request.size]
        failed, gone = answer.failed(), answer.gone()
        if ENDPOINTS[request.endpoint].parameter:
            unsettled = sorted(set(ids) - answer.returned - gone) if failed else []
            missing = len(set(ids) - answer.returned) - len(unsettled)
            outcome.follow_ups = self._follow_up(request, ids=request.ids[request.size :])
        else:
            unsettled = ids if failed and not answer.data else []
            missing = len(gone & set(ids))
            outcome.follow_ups = self._next_page(request, answer)
        retried = request.tries + 1 < MAX_TRIES
        if retried:
            outcome.follow_ups += self._follow_up(request, ids=unsettled, tries=request.tries + 1)
        outcome.answered, outcome.settled = True, len(ids) - len(unsettled)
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
        return self._follow_up(request, ids=request.ids, page=page, wanted=wanted)

    def _follow_up(self, request: Request, ids: list[str], **changes: Any) -> list[Request]:
        """A request for `ids` that carries on from `request`; none if there are no ids."""
        if not ids:
            return []
        fresh = self.order.request(request.endpoint, ids)
        carried = ("page", "wanted", "window", "weight", "expires", "tries")
        follow_up = replace(fresh, **{name: getattr(request, name) for name in carried} | changes)
        size = min(follow_up.size, follow_up.wanted or follow_up.size)
        return [replace(follow_up, size=max(size, follow_up.least))]

    def _cost(self, request: Request, answer: Answer, credential: Credential) -> int:
        settings, of_posts = self.order.settings, ENDPOINTS[request.endpoint].gives_posts
        posts = newly_billed(credential, "posts", answer.posts + (answer.data if of_posts else []))
        users = newly_billed(credential, "users", answer.users + ([] if of_posts else answer.data))
        return posts * micros(settings.post_price) + users * micros(settings.user_price)

    def _purge(self, answered: list[tuple[Outcome, Answer]]) -> int:
        """Delete the users and posts that X no longer shows, and return their number."""
        gone: dict[str, set[str]] = {"tweets": set(), "users": set()}
        for outcome, answer in answered:
            if self.order.purge and outcome.request.endpoint in gone:
                named = answer.gone() | {i["id"] for i in answer.data if answer.must_not_keep(i)}
                gone[outcome.request.endpoint] |= named & set(outcome.request.ids)
        deleted = {id for _, answer in answered for id in answer.deleted()}
        return sum(
            len(answers.purge(self.recorder, ids, deleted, users=name == "users"))
            for name, ids in gone.items()
        )
