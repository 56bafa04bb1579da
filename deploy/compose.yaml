# For a team: PostgreSQL, Redis, the site and two workers. See docs/installing.md.
name: evidence-planner

x-planner: &planner
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env  # also for the variables that sources name, such as PROM_TOKEN
  environment:
    DATABASE_URL: postgresql://evidence:${POSTGRES_PASSWORD:?set it in .env}@postgres/evidence
    REDIS_URL: redis://redis:6379
    EVIDENCE_SECRET_KEY: ${EVIDENCE_SECRET_KEY:?set it in .env}
    EVIDENCE_URL: ${EVIDENCE_URL:-http://localhost:8000}
    EVIDENCE_CONFIG: /etc/evidence-planner/config.yaml
  volumes:
    - home:/var/lib/evidence-planner
    # The folder, since a mounted file goes stale when an editor replaces it.
    - ./config:/etc/evidence-planner:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  web:
    <<: *planner
    command: [serve, --no-worker, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *planner
    command: [worker]
    deploy: {replicas: 2}
    healthcheck: {disable: true}  # it serves nothing; the site's /healthz counts the workers

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: evidence
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed while the image sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evidence]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --save, ""]  # it only passes on hints, and has nothing to keep
    healthcheck: {test: [CMD, redis-cli, ping], interval: 5s}
    restart: unless-stopped

volumes:
  home:
  postgres:
