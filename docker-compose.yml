name: taurho

x-taurho: &taurho
  build: .
  init: true
  restart: unless-stopped
  # Longer than TAURHO_DRAIN_SECONDS.
  stop_grace_period: 30s
  environment:
    TAURHO_DATABASE_URL: postgresql://taurho@/taurho?host=/run/postgresql
    TAURHO_API_KEY: ${TAURHO_API_KEY:-}
    TAURHO_DEMO: ${TAURHO_DEMO:-true}
    TAURHO_REMOTE_HOSTS: ${TAURHO_REMOTE_HOSTS:-}
    TAURHO_KEY_COMMAND: docker compose exec -T api taurho key
  volumes:
    - store:/data
    - socket:/run/postgresql
  depends_on:
    db:
      condition: service_healthy

services:
  db:
    image: postgres:17
    restart: unless-stopped
    # It has no network and so needs no password: only containers with its socket can reach it.
    network_mode: none
    environment:
      POSTGRES_USER: taurho
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # By its own loopback, since the server that sets up a new database answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, taurho]
      interval: 2s
      retries: 30

  api:
    <<: *taurho
    # Its health check is the image's.
    command: [taurho, serve, --no-worker, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *taurho
    command: [taurho, worker, --heartbeat, /tmp/heartbeat]
    healthcheck:
      test: [CMD-SHELL, "find /tmp/heartbeat -newermt '30 seconds ago' | grep -q ."]
      interval: 5s
      start_period: 60s

volumes:
  database:
  socket:
  store:
