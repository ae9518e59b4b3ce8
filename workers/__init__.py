"""Celery: the app, its tasks and the schedule."""
