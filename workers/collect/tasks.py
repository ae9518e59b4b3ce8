"""Celery tasks of the collectors, besides their jobs."""

from celery import shared_task


@shared_task(name="collect-x-download")
def download(job_id: str, slot: str) -> None:
    """One shift of a download worker. The work is in Neo4j, so Redis may lose this message."""
    from workers.collect.x.shifts import work

    work(job_id, slot)
