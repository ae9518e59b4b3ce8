"""A gunicorn worker in which no client, however slow, keeps another waiting.

gunicorn's threaded worker reads and writes in a few threads, which as many slow clients fill, and
lingers over each closing socket in its main loop. Its event-driven workers would run predictions in
the loop or add a hop to each. So here every request has a thread, which is cheap while it waits.
"""

import resource
import socket
import threading
import time
from collections import Counter
from collections.abc import Buffer, Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from gunicorn.workers.gthread import TConn, ThreadWorker

# Connections that a process holds before it hangs up on one for each that comes.
CONNECTIONS = 1024
# Seconds for a client to send anything, or to take a PIECE of its reply.
PATIENCE, PIECE = 60, 2**18
IDLE_THREADS = 8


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
        if not conn.initialized:
            conn.sock, conn.data_ready = Client(fileno=conn.sock.detach()), True
        conn.sock.caller = None
        super().enqueue_req(conn)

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
        if (now := time.monotonic()) > self.next_sweep:
            self.next_sweep = now + 1
            for client, since in awaited.copy().items():
                if now - since > PATIENCE:
                    _hang_up(client)

    def _make_room(self) -> None:
        """Hang up on the stalest connection of the caller who has the most, or on an idle one."""
        clients = list(awaited.copy())
        callers = [client.caller for client in clients]
        if len(self.keepalived_conns) > len(clients):
            _hang_up(self.keepalived_conns[0].sock)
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
