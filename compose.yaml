# One replica on PostgreSQL. docs/operating.md says how to use this.
services:
  errand:
    build: .
    restart: unless-stopped
    # Longer than --drain, so that calls in flight finish.
    stop_grace_period: 40s
    ports: ["${ERRAND_PUBLISH:-127.0.0.1:7434}:7434"]
    environment:
      ERRAND_DATABASE_URL: postgres://errand:${POSTGRES_PASSWORD:?set it to the output of openssl rand -hex 24}@postgres/errand
      ERRAND_VAULT_KEY: ${ERRAND_VAULT_KEY:?set it to the output of openssl rand -hex 32, and keep a copy}
      ERRAND_TEMPORAL_ADDRESS: ${ERRAND_TEMPORAL_ADDRESS:-} # optional; see docs/workflows.md#temporal
    volumes:
      - ${ERRAND_PROJECT:?set it to the absolute path of the folder that holds .errand}:/project:ro
      - ${ERRAND_TLS:?set it to the absolute path of a folder with cert.pem and key.pem}:/tls:ro
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: errand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, errand]
      interval: 2s
      retries: 30

volumes:
  database:
