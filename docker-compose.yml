# Put POSTGRES_PASSWORD and REDIS_PASSWORD in .env first: see docs/deployment.md.
name: kelma

x-kelma: &kelma
  build: .
  init: true
  restart: unless-stopped
  environment: &environment
    DATABASE_URL: postgresql://kelma@postgres/kelma
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env, with letters and digits only}@redis/0
    KELMA_MODEL: ${KELMA_MODEL:-}
    KELMA_PORT: ${KELMA_PORT:-8000}  # the same inside as outside, so that a printed link works on the host
    KELMA_DEPTH: ${KELMA_DEPTH:-}
    KELMA_MAX_BACKLOG: ${KELMA_MAX_BACKLOG:-}
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
    HF_TOKEN: ${HF_TOKEN:-}
  volumes:
    - home:/data
    - models:/models
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    # By default Postgres logs each statement that fails, with the posts in it.
    command: >-
      postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
      -c shared_buffers=1GB -c max_wal_size=6GB -c bgwriter_lru_maxpages=4000
    environment:
      POSTGRES_USER: kelma
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the image's first start opens a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kelma]
      interval: 5s
      retries: 20

  redis:
    image: valkey/valkey:8
    restart: unless-stopped
    # It saves nothing: Postgres knows what is left to do.
    command: [valkey-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep PONG]
      interval: 5s
      retries: 20

  migrate:
    <<: *kelma
    command: [kelma, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  web:
    <<: *kelma
    command: [kelma, web, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:${KELMA_PORT:-8000}:${KELMA_PORT:-8000}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:${KELMA_PORT:-8000}/healthz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *kelma
    command: [kelma, worker]
    stop_grace_period: 30s

  scheduler:
    <<: *kelma
    command: [kelma, scheduler]

  # The listeners run only when asked for, as in `docker compose --profile bluesky up`: see docs/live-stream.md.
  listen-bluesky:
    <<: *kelma
    profiles: [bluesky]
    command: [kelma, listen, bluesky]
    environment:
      <<: *environment
      KELMA_URL: http://web:${KELMA_PORT:-8000}
      KELMA_SPOOL_MB: ${KELMA_SPOOL_MB:-}
      KELMA_BLUESKY_URL: ${KELMA_BLUESKY_URL:-}

  listen-x:
    <<: *kelma
    profiles: [x]
    command: [kelma, listen, x]
    environment:
      <<: *environment
      KELMA_URL: http://web:${KELMA_PORT:-8000}
      KELMA_SPOOL_MB: ${KELMA_SPOOL_MB:-}
      KELMA_X_TOKEN: ${KELMA_X_TOKEN:-}
      KELMA_X_DAILY_LIMIT: ${KELMA_X_DAILY_LIMIT:-}

  listen-youtube:
    <<: *kelma
    profiles: [youtube]
    command: [kelma, listen, youtube]
    environment:
      <<: *environment
      KELMA_URL: http://web:${KELMA_PORT:-8000}
      KELMA_SPOOL_MB: ${KELMA_SPOOL_MB:-}
      KELMA_YOUTUBE_KEY: ${KELMA_YOUTUBE_KEY:-}
      KELMA_YOUTUBE_DAILY_LIMIT: ${KELMA_YOUTUBE_DAILY_LIMIT:-}

volumes:
  postgres:
  home:
  models:
