"""The donation pages, served by a gunicorn of their own that knows the simulator."""

import os
import re
import socket
import subprocess
import sys

import httpx
import pytest

from app.stack import processes
from app.stack.home import Home
from tests.support import empty
from tests.workers.collect.x.simulator import Simulator
from tests.workers.collect.x.simulator.accounts import CLIENT_ID, CLIENT_SECRET
from tests.workers.collect.x.support import PAST, period, stored_posts, write_sample
from workers.collect.x.vault import Vault


@pytest.fixture(scope="module")
def x():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture(scope="module")
def site(cli, server, x, tmp_path_factory):
    """The pages' address, and their server's log."""
    folder = tmp_path_factory.mktemp("donation")
    empty(server)
    cli("load", write_sample(folder / "sample.jsonl", x.world, PAST - 60_000, PAST))
    with socket.create_server(("127.0.0.1", 0)) as listener, (folder / "log").open("w") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings = {
            "API_URL": x.url,
            "AUTHORIZE_URL": f"{x.url}/i/oauth2/authorize",
            "CLIENT_ID": CLIENT_ID,
            "CLIENT_SECRET": CLIENT_SECRET,
            "PUBLIC_URL": url,
            "CONTACT": "the <Example> Lab, lab@example.org",
            "DONATION_SPEND": "0.09",
        }
        home = processes.settings(Home(cli.home, "shared"))
        web = subprocess.Popen(
            [
                *(sys.executable, "-m", "gunicorn", "--no-control-socket", "--threads", "4"),
                *("--bind", f"fd://{listener.fileno()}", "app.web.factory:create_app()"),
                *("--timeout", "120", "--graceful-timeout", "1"),
            ],
            env=os.environ
            | {name: value for name, value in home.items() if name.startswith("FLOCKGRAPH_")}
            | {f"FLOCKGRAPH_X_{name}": value for name, value in settings.items()},
            pass_fds=[listener.fileno()],
            stderr=log,
        )
        yield url, folder / "log"
        web.terminate()
        web.wait()


@pytest.fixture
def browser(site, inside, server, x):
    """Makes a visitor with cookies of their own."""
    server.write("MATCH (c:XCollection) DELETE c")
    x.accounts.visitor, x.accounts.agrees = "1001", True
    return lambda: httpx.Client(
        base_url=f"{site[0]}/donate", follow_redirects=True, timeout=120, trust_env=False
    )


def test_the_pages_are_absent_until_configured(api):
    assert api["reader"].get(api["reader"].base_url.copy_with(path="/donate/")).status_code == 404


def test_every_page_stands_alone(browser):
    visitor = browser()
    for path in ("", "about", "privacy", "dashboard", "success", "withdrawn", "error?reason=<b>"):
        page = visitor.get(path).raise_for_status()
        assert "the &lt;Example&gt; Lab" in page.text
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        for link in re.findall(r'(?:href|src)="([^"]*)"', page.text):
            assert link.startswith("/donate/")
    assert "<polyline" in visitor.get("").text
    assert visitor.get("static/donation.css").status_code == 200


def test_a_donor_lends_once_and_withdraws(browser, site, x):
    donor = browser()
    pages = [donor.get("start"), donor.get("start"), donor.get("dashboard")]
    assert pages[0].url.path == "/donate/success"
    assert x.accounts.scopes == {"tweet.read", "users.read", "offline.access"}
    [token] = Vault().all()
    assert token.donated and x.accounts.grant(token.access_token).owner == "1001"
    seen = "".join(f"{r.url}{r.headers}{r.text}" for page in pages for r in (*page.history, page))
    assert not any(secret in seen + site[1].read_text() for secret in x.accounts.issued)

    check = re.search(r'name="check" value="(.+?)"', pages[2].text)[1]
    assert donor.post("withdraw", data={"check": "é"}).status_code == 400
    assert browser().post("withdraw", data={"check": check}).status_code == 400
    assert Vault().all() == [token]
    assert "no token of yours" in donor.post("withdraw", data={"check": check}).text
    assert Vault().all() == []
    assert not x.accounts.grant(token.access_token)
    assert token.refresh_token not in x.accounts.refresh


def test_a_donor_withdraws_from_another_browser(browser, x):
    for x.accounts.visitor in ("2001", "2002"):
        browser().get("start")
    assert browser().get("start?withdraw=1").url.path == "/donate/withdrawn"
    assert [x.accounts.grant(token.access_token).owner for token in Vault().all()] == ["2001"]
    assert "2002" not in x.accounts.refresh.values()


def test_a_sign_in_that_goes_wrong_stores_nothing(browser, x, server):
    visitor = browser()

    def way_back():
        consent = visitor.get("start", follow_redirects=False).headers["Location"]
        return visitor.get(consent, follow_redirects=False).headers["Location"]

    first, second = way_back(), way_back()
    assert "another browser" in browser().get(second).text
    assert "another browser" in visitor.get(first).text
    x.accounts.codes.clear()
    assert "did not accept" in visitor.get(second).text
    x.faults.append(503)
    assert "whose account" in visitor.get("start").text
    server.write("MATCH (c:XCollection) SET c.spent = c.cap")
    calls = x.calls.total()
    assert "budget" in visitor.get("start").text
    assert x.calls.total() == calls
    x.accounts.agrees = False
    assert "did not allow" in visitor.get("start").text
    assert Vault().all() == []


def test_donated_tokens_collect_and_keep_protected_posts_out(browser, flockgraph, db, x, tmp_path):
    flockgraph("load", write_sample(tmp_path / "sample.jsonl", x.world, PAST - 20_000, PAST))
    x.world.protected = {str(author) for author in range(1000, 1150)}
    browser().get("start")
    found = flockgraph.collect("snowflake", *period(0.5), "--coverage", 15, "--max-spend", 9)
    public = {id for id in x.paid_posts if x.world.post(id)["author_id"] not in x.world.protected}
    assert 0 < len(public) < found["found"]
    assert stored_posts(db) & x.paid_posts == public
    assert "15.00%" in browser().get("dashboard").text
