# A Citus coordinator and two workers: docker compose -f docker-compose.cluster.yml up
name: snip-search-cluster

x-node: &node
  # Citus's own image, and pgvector from the PostgreSQL project's packages.
  build:
    dockerfile_inline: |
      FROM citusdata/citus:14.2.0
      RUN apt-get update \
          && apt-get install -y --no-install-recommends postgresql-$$PG_MAJOR-pgvector \
          && rm -rf /var/lib/apt/lists/*
  restart: unless-stopped
  environment:
    POSTGRES_USER: snip
    POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?copy .env.example to .env and choose a password}
    PGPASSWORD: *password # what the nodes give each other
  entrypoint:
    - sh
    - -c
    # Where Postgres lists the plugins that may decode its log, `isolate` needs Citus's among them.
    - |
      if postgres --describe-config | grep -q ^output_plugin_libraries; then
        set -- "$$@" -c output_plugin_libraries=pgoutput,citus
      fi
      exec docker-entrypoint.sh "$$@"
    - node
  command: >-
    postgres -c shared_buffers=1GB -c maintenance_work_mem=512MB -c max_wal_size=4GB
    -c max_connections=300 -c random_page_cost=1.1 -c jit=off
    -c wal_level=logical -c max_worker_processes=32 -c max_locks_per_transaction=1024
    -c log_min_error_statement=panic -c log_error_verbosity=terse
  shm_size: 1gb
  stop_grace_period: 1m
  healthcheck:
    # Over TCP: while the image initialises, a temporary server answers on the socket.
    test: [CMD, pg_isready, --host=127.0.0.1, --username=snip]
    interval: 5s
    timeout: 5s
    start_period: 1m

services:
  # The coordinator. It has the single server's name, so that the service needs no other setting.
  postgres:
    <<: *node
    volumes: [coordinator:/var/lib/postgresql]

  worker-1:
    <<: *node
    volumes: [worker-1:/var/lib/postgresql]

  worker-2:
    <<: *node
    volumes: [worker-2:/var/lib/postgresql]

  migrate:
    extends: { file: docker-compose.yml, service: migrate }
    command: [cluster, init, --worker, worker-1, --worker, worker-2]
    depends_on:
      worker-1:
        condition: service_healthy
      worker-2:
        condition: service_healthy

  snip:
    extends: { file: docker-compose.yml, service: snip }

volumes:
  coordinator:
  worker-1:
  worker-2:
  cache:
