name: snip-search

x-snip: &snip
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    SNIP_DATABASE_URL: postgresql://snip@postgres/snip
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?copy .env.example to .env and choose a password}

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: snip
      POSTGRES_PASSWORD: *password
    command: >-
      postgres -c shared_buffers=1GB -c maintenance_work_mem=512MB -c max_wal_size=4GB
      -c max_connections=200 -c random_page_cost=1.1 -c jit=off
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 1gb
    stop_grace_period: 1m
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP: while the image initialises, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=snip]
      interval: 5s
      timeout: 5s
      start_period: 1m

  migrate:
    <<: *snip
    command: [db, upgrade]
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  snip:
    <<: *snip
    restart: unless-stopped
    ports:
      - ${LISTEN_ON:-127.0.0.1:8000}:8000
    stop_grace_period: 30s
    volumes:
      - cache:/cache
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')
      interval: 15s
      timeout: 5s
      start_period: 10m
    depends_on:
      migrate:
        condition: service_completed_successfully

volumes:
  postgres:
  cache:
