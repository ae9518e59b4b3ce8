import json
import re

import httpx
import pytest

from app import tokens
from app.tokens import Role
from graph.state.store import Store

QUERY = {"cypher": "RETURN 1"}


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        yield client


def log_in(client, store, role, **options):
    return client.post("/login", data={"token": tokens.issue(store, Role(role))}, **options)


def csrf(client):
    found = re.search('name="csrf-token" content="(.+?)"', client.get("/upload").text)
    return {"X-CSRF-Token": found[1]}


def test_the_link_that_up_prints_works_once(cli, client, url):
    link = json.loads(cli("up", "--json").stdout)["login_url"]
    assert "set-cookie" not in client.head(link).headers
    cookie = client.get(link).headers["set-cookie"]
    assert cookie.startswith(f"flockgraph_{url.rpartition(':')[2]}=")
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    assert ">admin<" in client.get("/upload").text
    client.cookies.clear()
    again = client.get(link)
    assert (again.status_code, "used up" in again.text) == (401, True)


def test_nothing_is_shown_without_a_login(client):
    for path in ("/", "/users/a", "/query", "/jobs/x/report", "/docs"):
        assert client.get(path).headers["location"].startswith("/login?next=")
    assert client.get("/parts/activity?id=a").status_code == 401
    assert client.post("/parts/download", json=QUERY).status_code == 401
    assert client.post("/login", data={"token": "fg_unknown"}).status_code == 401


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("/search?q=a", "/search?q=a"),
        ("https://example.org", "/"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("/\t/example.org", "/"),
    ],
)
def test_a_login_leads_only_to_our_own_pages(client, store, wanted, given):
    assert log_in(client, store, "reader", params={"next": wanted}).headers["location"] == given


@pytest.mark.parametrize("sent", [{"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}])
def test_another_site_cannot_log_a_browser_in(client, store, sent):
    assert log_in(client, store, "reader", headers=sent).status_code == 403


def test_a_change_needs_the_header_of_this_session(client, store):
    log_in(client, store, "admin")
    stale = csrf(client)
    log_in(client, store, "admin")
    for path in ("/api/v1/query", "/parts/result", "/logout"):
        for headers in ({}, stale, {"X-CSRF-Token": "é".encode()}):
            assert client.post(path, json=QUERY, headers=headers).status_code == 403
    assert client.post("/api/v1/query", json=QUERY, headers=csrf(client)).json()["rows"] == [[1]]


def test_roles_hold_as_in_rest(client, store):
    log_in(client, store, "reader")
    for path in ("/parts/upload", "/api/v1/jobs", "/api/v1/models/x/activate", "/api/v1/anomalies"):
        refused = client.post(path, json={}, headers=csrf(client))
        assert (refused.status_code, "needs the role" in refused.json()["detail"]) == (403, True)


def test_logging_out_ends_the_session_for_a_copy_of_the_cookie_too(client, store):
    log_in(client, store, "reader")
    copy = dict(client.cookies)
    assert client.post("/logout", headers=csrf(client)).status_code == 204
    client.cookies.update(copy)
    assert client.get("/api/v1/jobs").status_code == 401


def test_replies_carry_the_security_headers(client):
    for path in ("/login", "/nowhere", "/api/v1/jobs", "/static/main.js"):
        headers = client.get(path).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and headers["x-content-type-options"] == "nosniff"


def test_links_and_sessions_expire_and_are_cleared_away(tmp_path, monkeypatch):
    store = Store(str(tmp_path))
    session = tokens.session_for_token(store, tokens.issue(store, Role.writer))
    code = tokens.login_link(store, "").partition("=")[2]
    assert tokens.holder_of_session(store, session).role == Role.writer
    # None of the three kinds of secret stands in for another.
    assert [tokens.role_of(store, session), tokens.holder_of_session(store, code)] == [None, None]

    later = tokens.now() + tokens.SESSION_LIFE
    monkeypatch.setattr(tokens, "now", lambda: later)
    assert tokens.holder_of_session(store, session) is None
    assert tokens.session_for_link(store, code) is None
    tokens.login_link(store, "")
    assert len(list((tmp_path / "links").iterdir())) == 1


def test_a_session_ends_with_its_token(tmp_path):
    store = Store(str(tmp_path))
    session = tokens.session_for_token(store, tokens.issue(store, Role.admin))
    next((tmp_path / "tokens").iterdir()).unlink()
    assert tokens.holder_of_session(store, session) is None
