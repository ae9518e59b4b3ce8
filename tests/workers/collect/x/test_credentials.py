"""The credentials manager, with the real Redis and store."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from graph.core.errors import NotReady
from workers.collect.x.client import bearer
from workers.collect.x.credentials import Credentials, shared_redis
from workers.collect.x.vault import Vault


def call_until_spent(x):
    """Make calls as a worker does until every token must rest, and return their statuses."""
    credentials, statuses = Credentials(x.url), []
    with httpx2.Client(base_url=x.url, trust_env=False) as http:
        while not isinstance(taken := credentials.take("tweets"), float) or taken < 5:
            if isinstance(taken, tuple):
                response = http.get("/2/tweets?ids=20", headers=bearer(taken[0]))
                credentials.limits.learn(taken[1], response)
                statuses.append(response.status_code)
            else:
                time.sleep(taken)
    return statuses


def wipe():
    shared_redis().delete("x:limits", *shared_redis().keys("x:left:*"))


def test_four_workers_use_each_limit_to_the_last_call_and_no_further(x, add_token):
    x.limit = 25
    for user in (None, "1", "2"):
        add_token(user)
    with ThreadPoolExecutor(4) as workers:
        statuses = [s for some in workers.map(call_until_spent, [x] * 4) for s in some]
    assert statuses == [200] * 75
    assert Credentials(x.url).calls_per_second(None) == 75 / 900

    wipe()
    assert call_until_spent(x) == []


def test_a_token_that_is_used_elsewhere_rests_after_one_refusal(x, add_token):
    add_token()
    x.faults.extend([None, None, 429])
    assert call_until_spent(x) == [200, 200, 429]


def test_workers_refresh_an_ending_token_once(x, add_token):
    x.limit = 8
    old = add_token("1", expires_at=time.time())
    del x.accounts.access[old.access_token]
    with ThreadPoolExecutor(4) as workers:
        statuses = [s for some in workers.map(call_until_spent, [x] * 4) for s in some]
    assert statuses == [200] * 8
    assert x.accounts.refreshes == 1
    assert Vault().get(old.id).refresh_token in x.accounts.refresh


def test_revoked_tokens_are_retired_and_the_others_go_on(flockgraph, x, add_token):
    revoked = [add_token(), add_token("1")]
    x.accounts.access.clear()
    x.accounts.revoke_user("1")
    assert "no working token" in flockgraph.fails("collect", "users", 5, "--max-spend", 1)
    for token in revoked:
        retired = Vault().get(token.id)
        assert retired.retired and not (retired.access_token or retired.refresh_token)

    del x.accounts.access[add_token("2").access_token]
    assert flockgraph.collect("users", 5, "--max-spend", 1)["found"] == 1


def test_donated_tokens_are_kept_apart(x, add_token):
    donated = add_token("1", donated=True)
    assert Credentials(x.url).usable() == []
    credentials = Credentials(x.url, donated=True)
    assert credentials.usable() == [donated]
    Vault().remove(donated.id)
    assert credentials.take("tweets") == 0
    assert credentials.usable() == []


def test_the_store_is_of_no_use_without_the_key(add_token, monkeypatch):
    token = add_token()
    assert token.access_token not in repr(token)
    monkeypatch.setenv("FLOCKGRAPH_SECRET_KEY", "another" * 5)
    with pytest.raises(NotReady, match="another FLOCKGRAPH_SECRET_KEY"):
        Vault().all()
