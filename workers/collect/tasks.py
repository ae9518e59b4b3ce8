"""Celery tasks of the collectors, besides their jobs."""

from celery import shared_task

lazy from workers.collect.x.download import run_shift


@shared_task(name="collect-x-download")
def download(job_id: str, slot: str) -> None:
    """One shift of a download worker. The work is in Neo4j, so Redis may lose this message."""
    run_shift(job_id, slot)
