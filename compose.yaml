# Selfmodel on PostgreSQL. docs/production.md says what goes in .env.
name: selfmodel

services:
  selfmodel:
    build: .
    env_file: .env
    environment:
      DATABASE_URL: postgres://selfmodel@postgres/selfmodel
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env}
      SELFMODEL_PORT: ${SELFMODEL_PORT:-8000}
    ports:
      # The same port on both sides, so that the links which the server prints are right.
      - ${SELFMODEL_BIND:-127.0.0.1}:${SELFMODEL_PORT:-8000}:${SELFMODEL_PORT:-8000}
    volumes:
      - data:/var/lib/selfmodel
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 5m # Requests in progress get ten seconds, and an erasing as long as it takes.
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: selfmodel
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=selfmodel]
      interval: 5s
      start_period: 1m
    shm_size: 256mb # Parallel queries outgrow Docker's 64 MB.
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  data:
  postgres:
