import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from app import tokens
from app.api.routing import MAX_JSON_BYTES
from graph.guard.suspects import Note, culprit
from ml.store import Store
from tests.support import eventually
from workers.logs import JsonFormatter

# A connection of its own for each call, so that calls reach both of gunicorn's workers.
ALONE = {"Connection": "close"}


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


@pytest.mark.parametrize(
    ("notes", "out_of_memory", "blamed"),
    [
        ([(100, "a", "q")], True, "a"),
        ([(100, "a", "q")], False, None),
        ([(100, "a", "q"), (101, "b", "r")], True, None),
        ([(100, "a", "q"), (101, "b", "r"), (20, "b", "r")], True, "b"),
        ([(100, "a", "q"), (101, "b", "r"), (20, "b", "r"), (20, "a", "q")], True, None),
        ([(100, "a", "q"), (20, "a", "q")], False, "a"),
        ([(100, "a", "q"), (20, "a", "other")], False, None),
    ],
)
def test_only_an_asker_that_is_singled_out_is_blamed(notes, out_of_memory, blamed):
    assert culprit([Note(*note) for note in notes], 100, out_of_memory) == blamed
