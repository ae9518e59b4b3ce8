"""Clients that stall, against the shared home's own gunicorn."""

import resource
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from app.web.auth.turns import SMALL_BODY

POST = "POST /api/v1/query HTTP/1.1\r\nHost: x\r\n{login}"
STALLS = {
    "nothing": "",
    "half a head": "GET /healthz HTTP/1.1\r\nHost: x\r\nX-Half",
    "a body without a token": f"{POST.format(login='')}Content-Length: 99\r\n\r\n[",
    "a small body": f"{POST}Content-Length: 99\r\n\r\n[",
    "a large body": f"{POST}Content-Length: {SMALL_BODY + 1}\r\n\r\n[",
    "a body in chunks": f"{POST}Transfer-Encoding: chunked\r\n\r\n9\r\n[",
    "no hanging up": "GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n",
    "no reading": "GET /static/plotly.js HTTP/1.1\r\nHost: x\r\n\r\n",
}

pytestmark = pytest.mark.slow


@contextmanager
def stalled(port, requests):
    """Sockets that have each sent one of `requests`, and then do nothing."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    with ExitStack() as stack:
        sockets = []
        for request in requests:
            sockets.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), 20)))
            sockets[-1].sendall(request.encode())
        yield sockets


def login(client):
    return f"Authorization: {client.headers['Authorization']}\r\n"


def test_a_request_may_come_in_pieces_or_behind_another(api):
    body = '{"cypher": "RETURN 7"}'
    request = f"{POST.format(login=login(api['reader']))}Content-Length: {len(body)}\r\n\r\n{body}"
    with stalled(api["reader"].base_url.port, [request + request[:9]]) as [client]:
        for piece in (request[9:-5], request[-5:] + STALLS["no hanging up"]):
            time.sleep(0.1)
            client.sendall(piece.encode())
        assert client.makefile("rb").read().count(b" 200 OK") == 3


def test_stalled_clients_keep_nobody_waiting(api):
    reader = api["reader"]
    counts = dict.fromkeys(STALLS, 100) | {"half a head": 1000, "no reading": 20}
    requests = [
        STALLS[how].format(login=login(reader)) for how in counts for _ in range(counts[how])
    ]
    with stalled(reader.base_url.port, requests):
        # The stalling token's own small requests go on too.
        for client in [reader, api["writer"]] * 5:
            reply = client.post(
                "/query", json={"cypher": "RETURN 1"}, headers={"Connection": "close"}, timeout=20
            )
            assert reply.json()["rows"] == [[1]]
        large = {"cypher": "RETURN size($s)", "parameters": {"s": "x" * SMALL_BODY}}
        assert api["writer"].post("/query", json=large, timeout=20).json()["rows"] == [[SMALL_BODY]]


@pytest.mark.parametrize("rows", [SMALL_BODY // 20, SMALL_BODY // 4])
def test_an_upload_that_breaks_off_loads_nothing(db, api, rows):
    body = "id\n" + "".join(f"user_{n}\n" for n in range(rows))
    head = f"POST /api/v1/ingest?name=users.csv HTTP/1.1\r\nHost: x\r\n{login(api['writer'])}"
    request = f"{head}Content-Length: {len(body)}\r\n\r\n{body[:-2]}"
    with stalled(api["writer"].base_url.port, [request]) as [client]:
        client.shutdown(socket.SHUT_WR)
        assert b"broke off" in client.makefile("rb").read()
    assert db.read("MATCH (u:User) RETURN u") == []


# The worker alone, with few files and little patience. The path names the caller.
ECHO = """
from app.web import connections
connections.PATIENCE = 3
def app(environ, start_response):
    environ["gunicorn.socket"].caller = environ["PATH_INFO"]
    start_response("200 OK", [])
    return [environ["wsgi.input"].read()]
"""


def test_a_full_server_hangs_up_on_the_greediest_and_later_on_all_who_stall(tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        server = subprocess.Popen(
            [
                *(sys.executable, "-m", "gunicorn", "--no-control-socket", "echo:app"),
                *("--bind", f"fd://{listener.fileno()}", "-k", "app.web.connections.Worker"),
            ],
            cwd=tmp_path,
            pass_fds=[listener.fileno()],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
        )
    ask = "POST /{} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: 4\r\n"
    ask += "Expect: 100-continue\r\n\r\nsl"
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60
        ) as other:
            assert other.post("/other", content="up").text == "up"
            with (
                stalled(port, [ask.format("modest")]) as [modest],
                stalled(port, [ask.format("greedy")] * 150) as greedy,
                stalled(port, [STALLS["half a head"]] * 150) as nameless,
            ):
                assert other.post("/other", content="served", timeout=2).text == "served"
                modest.sendall(b"ow")
                assert b"slow" in modest.makefile("rb").read()
                assert b"slow" not in greedy[-1].makefile("rb").read()
                assert nameless[-1].recv(1) == b""
    finally:
        server.terminate()
        server.wait()
