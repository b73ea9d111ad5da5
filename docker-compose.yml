# Needs a .env file beside it, with POSTGRES_PASSWORD and any PAYSTATE_ settings. See docs/operations.md.
name: paystate

services:
  paystate:
    build: .
    env_file: .env
    environment:
      PAYSTATE_DATABASE_URL: postgresql://paystate@postgres/paystate
      # Passed separately from the URL, where some characters would need encoding.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: /tmp
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: paystate
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the first start runs a temporary server on the Unix socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=paystate]
      interval: 2s
      retries: 60
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  postgres:
