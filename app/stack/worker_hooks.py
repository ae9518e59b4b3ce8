"""Gives `workers.runtime.host` the home's servers. Celery imports this as a worker starts."""

from workers.runtime import host
lazy from app.stack import rebuild
lazy from app.stack.home import Home

host.rebuild_neo4j = lambda: rebuild.request(Home.find())
