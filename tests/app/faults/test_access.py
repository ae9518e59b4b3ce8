import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app import tokens
from app.web.calls import MAX_JSON_BYTES
from graph.core.db import Database
from graph.core.errors import Problem, Unavailable
from graph.query.guard import Limits, suspects
from graph.query.guard.failures import Interrupted
from graph.query.guard.slots import Slots
from graph.state.store import Store
from tests.support import eventually
from workers.runtime.logs import JsonFormatter

# A connection of its own for each call, so that calls reach both of gunicorn's workers.
ALONE = {"Connection": "close"}
ENDLESS = "UNWIND range(1, 900000000000) AS n RETURN count(n)"
RUNNING = """
    SHOW TRANSACTIONS YIELD transactionId AS id, currentQuery WHERE currentQuery ENDS WITH $query
"""


def test_tokens_are_listed_without_secrets_and_revoked(cli, api, token):
    token_id, header = token("--role", "writer", "--name", "a dashboard")
    listing = cli("token", "--list", "--json").stdout
    (row,) = (row for row in json.loads(listing) if row["id"] == token_id)
    assert (row["name"], row["role"], "fg_" in listing) == ("a dashboard", "writer", False)
    assert api["reader"].get("/models", headers=header).status_code == 200
    cli("token", "--revoke", token_id)
    assert api["reader"].get("/models", headers=header).status_code == 401
    assert "no such token" in cli.fails("token", "--revoke", token_id)


def test_a_damaged_token_is_unknown_and_hides_no_other(tmp_path):
    store = Store(str(tmp_path))
    damaged = tokens.issue(store, tokens.Role.admin)
    next((tmp_path / "tokens").iterdir()).write_bytes(b'{"role": "adm\xff')
    sound = tokens.issue(store, tokens.Role.reader)
    assert tokens.holder_of(store, damaged) is None
    assert [row["id"] for row in tokens.listed(store)] == [tokens.id_of(sound)]


def test_a_rate_holds_across_workers_and_for_that_token_alone(api, token):
    header = token("--rate", "1")[1] | ALONE
    assert api["reader"].get("/models", headers=header).status_code == 200
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: api["reader"].get("/models", headers=header), range(40)))
    assert {reply.status_code for reply in replies} == {429}
    assert 0 < int(replies[0].headers["Retry-After"]) <= 60
    assert api["reader"].get("/models").status_code == 200


@pytest.mark.parametrize("declared", [True, False])
def test_an_oversized_body_is_refused(api, declared):
    body = b" " * (MAX_JSON_BYTES + 1)
    reply = api["reader"].post("/query", content=body if declared else iter([body]))
    assert (reply.status_code, "64 MiB" in reply.text) == (413, True)


def test_requests_are_logged_as_json_without_their_secrets(cli, api, token):
    token_id, header = token()
    root = str(api["reader"].base_url).removesuffix("/api/v1/")
    api["reader"].get(f"{root}/login?code=a-one-time-code")
    api["reader"].get("/models/some-id", headers=header)
    log = cli.home / "logs" / "web.log"
    eventually(lambda: token_id in log.read_text(), 30)
    (line,) = (json.loads(line) for line in log.read_text().splitlines() if token_id in line)
    assert (line["route"], line["status"]) == ("/api/v1/models/<id>", 404)
    assert not any(word in log.read_text() for word in ("a-one-time-code", "some-id", "fg_"))


@pytest.mark.parametrize(
    "message",
    [
        "Error handling request GET /donate/callback?state=1&code=SECRET",
        "Cannot connect to redis://:SECRET@example.org:6379/0",
        "Invalid header 'Authorization: Bearer SECRET'",
        f"unknown: fg_SECRET{'x' * 37}",
    ],
)
def test_a_secret_that_a_library_quotes_is_masked(message):
    failure = (ValueError, ValueError(message), None)
    line = JsonFormatter().format(logging.makeLogRecord({"msg": message, "exc_info": failure}))
    assert "SECRET" not in line
    assert json.loads(line)["message"].startswith(message[:8])


def test_a_query_that_ran_in_two_crashes_is_refused_to_its_token_alone(
    server, tmp_path, monkeypatch
):
    monkeypatch.setattr(suspects, "SAME_CRASH", 0.01)
    db = Database(server.settings.model_copy(update={"snapshot_dir": tmp_path}))

    def run(asker, query):
        with pytest.raises(Problem) as caught, suspects.watched(db, suspects.Asker(asker), query):
            time.sleep(0.02)
            raise Interrupted
        return caught.value.status

    assert [run("a", "q") for _ in range(3)] == [503, 503, 409]
    assert [run("b", "q"), run("a", "other")] == [503, 503]
    assert [run(suspects.OWNER, "q") for _ in range(3)] == [503] * 3


def test_a_token_with_heavy_queries_takes_nobodys_slot(api, server, token):
    def ask(cypher, header):
        return api["reader"].post("/query", json={"cypher": cypher}, headers=header).status_code

    def end_them():
        for row in server.read(RUNNING, query=ENDLESS):
            server.read("TERMINATE TRANSACTIONS $id", id=row["id"])

    greedy, modest = token()[1] | ALONE, token()[1] | ALONE
    with ThreadPoolExecutor(24) as pool:
        heavy = [pool.submit(ask, ENDLESS, greedy) for _ in range(24)]
        try:
            eventually(lambda: any(query.done() for query in heavy), 60)
            assert [ask("RETURN 1", modest) for _ in range(6)] == [200] * 6
            assert 503 in {query.result() for query in heavy if query.done()}
        finally:
            eventually(lambda: end_them() or all(query.done() for query in heavy), 90)


def test_a_freed_slot_goes_to_whoever_has_fewest():
    slots, limits = Slots(), Limits(concurrency=4, timeout=1)
    for asker in "aaaab":
        slots.take(asker, limits)
    with ThreadPoolExecutor() as pool:
        first, second = (pool.submit(slots.take, asker, limits) for asker in "ab")
        time.sleep(0.2)
        assert not (first.done() or second.done())
        slots.give_back("a")
        slots.give_back("a")
    assert (type(first.exception()), second.exception()) == (Unavailable, None)
