# See docs/operations.md. The two passwords come from a file .env, and have no default.
name: flockgraph

x-flockgraph: &flockgraph
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any other FLOCKGRAPH_* setting.
  env_file:
    - { path: .env, required: false }
  environment:
    FLOCKGRAPH_NEO4J_URI: bolt://neo4j:7687
    FLOCKGRAPH_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?put NEO4J_PASSWORD in .env}
    FLOCKGRAPH_REDIS_URL: redis://:${REDIS_PASSWORD:?put REDIS_PASSWORD in .env}@redis:6379/0
    FLOCKGRAPH_STORE: ${FLOCKGRAPH_STORE:-/study/store}
    FLOCKGRAPH_WEB_URL: http://127.0.0.1:${WEB_PORT:-8000}
  volumes:
    - study:/study
  depends_on:
    neo4j: { condition: service_healthy }
    redis: { condition: service_healthy }

x-patience: &patience
  interval: 30s
  timeout: 20s
  retries: 4
  start_period: 5m

x-celery-answers: &celery-answers
  <<: *patience
  test:
    - CMD-SHELL
    - celery -A workers.app inspect ping --timeout 5 | grep -q "@$$(uname -n). OK"

services:
  neo4j:
    image: neo4j:2026.10-community
    restart: unless-stopped
    stop_grace_period: 2m
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?put NEO4J_PASSWORD in .env}
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
      NEO4J_server_jvm_additional: -XX:+ExitOnOutOfMemoryError
      NEO4J_server_http_enabled: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0
      NEO4J_db_tx__log_rotation_retention__policy: 2 files
      NEO4J_db_lock_acquisition_timeout: 5m
    volumes:
      - neo4j:/data
    healthcheck:
      <<: *patience
      test:
        - CMD-SHELL
        - NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell 'RETURN 1'

  redis:
    image: redis:8.8
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put REDIS_PASSWORD in .env}
    # On stdin, the password stays out of the process list. Redis holds nothing worth a volume.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        save ""
        END
    healthcheck:
      <<: *patience
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  web:
    <<: *flockgraph
    command: [flockgraph, up, --only, web, --bind, "0.0.0.0:8000"]
    ports:
      - 127.0.0.1:${WEB_PORT:-8000}:8000
    healthcheck:
      <<: *patience
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')

  worker:
    <<: *flockgraph
    command: [flockgraph, worker]
    healthcheck: *celery-answers

  collector:
    <<: *flockgraph
    command: [flockgraph, worker, --queue, collect]
    healthcheck: *celery-answers

  beat:
    <<: *flockgraph
    command: [flockgraph, up, --only, beat]
    healthcheck:
      <<: *patience
      # It saves its schedule every three minutes.
      test: [CMD-SHELL, "find run -name 'beat*' -mmin -10 | grep -q ."]

volumes:
  neo4j:
  study:
