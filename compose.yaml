# First:  printf 'BELFRY_SECRET_KEY=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 16) > .env
# Then:   docker compose up
# Any other setting of docs/operating.md goes in .env too.
services:
  belfry:
    build: .
    ports:
      - 127.0.0.1:4000:4000
    env_file:
      - path: .env
        required: false
    environment:
      # The published port and the health check depend on these two.
      BELFRY_HOST: 0.0.0.0
      BELFRY_PORT: "4000"
      DATABASE_URL: postgres://belfry@postgres/belfry
      # Outside the URL, a password may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
      BELFRY_SECRET_KEY: ${BELFRY_SECRET_KEY:?see the top of compose.yaml}
      BELFRY_URL: ${BELFRY_URL:-http://localhost:4000}
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:4000/readyz"]
    stop_grace_period: 50s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: belfry
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=belfry]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
