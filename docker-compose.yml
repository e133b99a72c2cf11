name: taurho

x-taurho: &taurho
  build: .
  init: true
  restart: unless-stopped
  environment:
    TAURHO_DATABASE_URL: postgresql://taurho:${POSTGRES_PASSWORD:-taurho}@db/taurho
    TAURHO_API_KEY: ${TAURHO_API_KEY:-}
    TAURHO_DEMO: ${TAURHO_DEMO:-true}
    TAURHO_REMOTE_HOSTS: ${TAURHO_REMOTE_HOSTS:-}
    TAURHO_KEY_COMMAND: docker compose exec -T api taurho key
  volumes:
    - store:/data
  depends_on:
    db:
      condition: service_healthy

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: taurho
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-taurho}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [private]
    healthcheck:
      # By TCP, since the server that sets up a new database answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, taurho]
      interval: 2s
      retries: 30

  api:
    <<: *taurho
    # Its health check is the image's.
    command: [taurho, serve, --no-worker, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    networks: [default, private]

  worker:
    <<: *taurho
    command: [taurho, worker, --heartbeat, /tmp/heartbeat]
    networks: [default, private]
    healthcheck:
      test: [CMD-SHELL, "find /tmp/heartbeat -newermt '30 seconds ago' | grep -q ."]
      interval: 5s
      start_period: 60s

networks:
  private:
    internal: true

volumes:
  database:
  store:
