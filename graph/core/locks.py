"""A transaction that stays open only for the locks that it holds."""

from collections.abc import Callable
from contextlib import ExitStack

from neo4j import Session, Transaction
from neo4j.exceptions import TransientError
from tenacity import retry, retry_if_exception_type, stop_after_attempt


# Neo4j breaks a deadlock, or a tie between two that ask for a lock at once, by failing one.
@retry(retry=retry_if_exception_type(TransientError), stop=stop_after_attempt(100), reraise=True)
def begin_with_locks(session: Session, take_locks: Callable[[Transaction], None]) -> Transaction:
    """Begin a transaction without a time limit and take its locks. The caller rolls it back."""
    with ExitStack() as failure:
        tx = session.begin_transaction(timeout=0)
        failure.callback(tx.close)
        take_locks(tx)
        failure.pop_all()
    return tx
