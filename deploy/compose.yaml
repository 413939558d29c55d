# Two hub replicas on PostgreSQL, behind a load balancer on this machine's port 7433. See docs/install.md.
name: reins

x-hub: &hub
  build: ..
  restart: unless-stopped
  stop_grace_period: 25s # the delay, and 15 s for requests in flight
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    REINS_DB: postgres://reins@postgres/reins?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    REINS_PUBLIC_URL: ${REINS_PUBLIC_URL:-http://localhost:7433}
    REINS_PREVIEW_LISTEN: 0.0.0.0:17433
    REINS_PREVIEW_URL: ${REINS_PREVIEW_URL:-http://*.localhost:17433}
    REINS_INSECURE_HTTP: "true" # within Compose's own network
    REINS_DRAIN_DELAY: 3s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reins
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, reins]
      interval: 2s
      retries: 30

  hub1:
    <<: *hub
    volumes: [hub1:/var/lib/reins]

  hub2:
    <<: *hub
    volumes: [hub2:/var/lib/reins]

  balancer:
    image: haproxy:3.0
    restart: unless-stopped
    depends_on: [hub1, hub2]
    ports: ["127.0.0.1:7433:7433", "127.0.0.1:17433:17433"]
    volumes: [./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]

volumes:
  postgres:
  hub1:
  hub2:
