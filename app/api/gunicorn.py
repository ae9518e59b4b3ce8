"""gunicorn's settings. The app loads after the fork, as LightGBM and Polars need."""

workers = 2
worker_class = "gthread"
threads = 8
keepalive = 30
timeout = 120
graceful_timeout = 2
