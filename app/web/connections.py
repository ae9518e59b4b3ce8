"""A gunicorn worker in which no client, however slow, keeps another waiting.

gunicorn's threaded worker reads and writes in a few threads, which as many slow clients fill, and
lingers over each closing socket in its main loop. Its event-driven workers would run predictions in
the loop or add a hop to each. So here the main loop collects each request's head and any short
body, and the request then gets a thread of its own.
"""

import re
import resource
import selectors
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Buffer, Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from gunicorn.workers.gthread import TConn, ThreadWorker

# Connections that a process holds before it hangs up on one for each that comes.
CONNECTIONS = 1024
# Seconds for a client to send anything, or to take a PIECE of its reply.
PATIENCE, PIECE = 60, 2**18
# Bytes of a request that the main loop collects.
COLLECTED = 2**16
IDLE_THREADS, CROWD = 8, 32

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"\ncontent-length:[ \t]*(\d{1,18})")


class Client(socket.socket):
    """A socket that is listed in `awaited` for as long as a thread is blocked on it."""

    caller: str | None = None  # The id of the request's token, once that is known.

    def recv(self, size: int, flags: int = 0) -> bytes:
        awaited[self] = time.monotonic()
        try:
            return super().recv(size, flags)
        finally:
            awaited.pop(self, None)

    def sendall(self, data: Buffer, flags: int = 0) -> None:
        view = memoryview(data)
        for start in range(0, len(view), PIECE):
            awaited[self] = time.monotonic()
            try:
                super().sendall(view[start : start + PIECE], flags)
            finally:
                awaited.pop(self, None)


# Since when, with the longest wait first.
awaited: dict[Client, float] = {}


class Worker(ThreadWorker):
    def init_process(self) -> None:
        self.room = _room()
        # Those that were hung up on take a moment to go.
        self.worker_connections = self.max_keepalived = self.room + self.room // 4
        self.next_sweep = 0.0
        super().init_process()

    def get_thread_pool(self) -> Executor:
        return _Threads()

    def accept(self, listener: socket.socket) -> None:
        if self.nr_conns >= self.room:
            self._make_room()
        super().accept(listener)

    def enqueue_req(self, conn: TConn) -> None:
        """Take what has arrived, and either start the request or wait for more."""
        if not conn.initialized:
            conn.sock = Client(fileno=conn.sock.detach())
            conn.init()
        conn.sock.caller, unreader = None, conn.parser.unreader
        data, has_left = unreader.take_buffered(), False
        try:
            if not _can_start(data):
                data += (more := conn.sock.recv(COLLECTED, socket.MSG_DONTWAIT))
                has_left = not more
        except OSError as error:
            has_left = not isinstance(error, BlockingIOError)
        unreader.unread(data)
        if has_left:
            self.nr_conns -= 1
            conn.close()
        elif _can_start(data):
            super().enqueue_req(conn)
        else:
            conn.timeout = time.monotonic() + PATIENCE
            self.pending_conns.append(conn)
            resume = partial(self.on_pending_socket_readable, conn)
            self.poller.register(conn.sock, selectors.EVENT_READ, resume)

    def handle(self, conn: TConn) -> bool:
        if not (kept_alive := super().handle(conn)):
            conn.close(graceful=True)
        return kept_alive

    def finish_request(self, conn: TConn, fs: Future[bool]) -> None:
        if conn.sock.fileno() < 0:
            self.nr_conns -= 1
        else:
            super().finish_request(conn, fs)

    def murder_pending(self) -> None:
        """Hang up on clients that have stalled. gunicorn calls this in each round of its loop."""
        super().murder_pending()
        # A request lets go of the interpreter often, and would wait 5 ms each time for a catch-up.
        # But each thread that wants it wakes at this interval, which a crowd cannot afford.
        threads = self.nr_conns - len(self.keepalived_conns) - len(self.pending_conns)
        sys.setswitchinterval(0.0003 if threads < CROWD else 0.005)
        if (now := time.monotonic()) > self.next_sweep:
            self.next_sweep = now + 1
            for client, since in awaited.copy().items():
                if now - since > PATIENCE:
                    _hang_up(client)

    def _make_room(self) -> None:
        """Hang up on the stalest connection of the caller who has the most, or on an idle one."""
        clients = list(awaited.copy())
        callers = [client.caller for client in clients]
        threadless = max(self.keepalived_conns, self.pending_conns, key=len)
        if len(threadless) > len(clients):
            _hang_up(threadless[0].sock)
        elif clients:
            [(greediest, _)] = Counter(callers).most_common(1)
            stalest = clients[callers.index(greediest)]
            awaited.pop(stalest, None)
            _hang_up(stalest)


class _Threads(Executor):
    """Never queues. It reuses the thread that finished last, whose caches are warm."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Any]] = []

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        if not self._idle:
            inbox: SimpleQueue[Any] = SimpleQueue()
            threading.Thread(target=self._serve, args=[inbox], daemon=True).start()
        else:
            inbox = self._idle.pop()
        inbox.put((outcome := Future[Any](), work, arguments))
        return outcome

    def _serve(self, inbox: SimpleQueue[Any]) -> None:
        while True:
            outcome, work, arguments = inbox.get()
            try:
                outcome.set_result(work(*arguments))
            except Exception as error:
                outcome.set_exception(error)
            if len(self._idle) >= IDLE_THREADS:
                return
            self._idle.append(inbox)


def _can_start(request: bytes) -> bool:
    """Whether the head has come, and any short body. This only times the parsing, by gunicorn."""
    if not (end := _END_OF_HEAD.search(request)):
        return len(request) >= COLLECTED
    head = request[: end.end()].lower()
    size = len(head) + (int(length[1]) if (length := _LENGTH.search(head)) else 0)
    return len(request) >= size or size > COLLECTED or b"\nexpect:" in head


def _room() -> int:
    """Raise the limit on open files, and return how many connections the system's limits allow."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = max(soft, _lowest(8 * CONNECTIONS, hard))
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    # Neo4j and the workers draw on the same user's threads.
    threads = _lowest(8 * CONNECTIONS, resource.getrlimit(resource.RLIMIT_NPROC)[0])
    return min(CONNECTIONS, files // 2, threads // 8)


def _lowest(wanted: int, limit: int) -> int:
    return wanted if limit == resource.RLIM_INFINITY else min(wanted, limit)


def _hang_up(client: socket.socket) -> None:
    """Whoever waits on the socket sees it end, and closes it."""
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
