name: paperclip

x-role: &role
  build:
    context: ../..
    dockerfile: docs/deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  # The keys are generated here at the first start. It also holds attachments and workspaces.
  volumes:
    - data:/data
  environment:
    DATABASE_URL: postgres://paperclip:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/paperclip
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it to letters and digits}@redis:6379/0
    PAPERCLIP_API_URL: http://web:3100
    PAPERCLIP_PUBLIC_URL: ${PAPERCLIP_PUBLIC_URL:-http://127.0.0.1:3100}
    PAPERCLIP_BEHIND_TLS_PROXY: ${PAPERCLIP_BEHIND_TLS_PROXY:-false}
    PAPERCLIP_METRICS_TOKEN: ${PAPERCLIP_METRICS_TOKEN:-}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *role
    command: [web, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:3100:3100
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:3100/api/health')"]
      start_period: 2m

  worker:
    <<: *role
    command: [worker]

  beat:
    <<: *role
    command: [beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: paperclip
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, paperclip]
      interval: 2s
      retries: 60

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it to letters and digits}
    # Agents can reach this port, so it needs a password. That goes in a file, since anyone can read a command line.
    command:
      - sh
      - -c
      - >-
        umask 077 && echo "requirepass $$REDISCLI_AUTH" >password.conf &&
        exec redis-server password.conf --save "" --maxmemory-policy noeviction
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 60

volumes:
  data:
  postgres:
