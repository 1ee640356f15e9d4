name: riskserve

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-container: &container
  <<: *service
  # The largest training takes 6 GB. Past the limit a worker is killed, never the web process.
  mem_limit: ${RISKSERVE_MEMORY:-8g}
  stop_grace_period: 30s
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  RISKSERVE_ADMIN_KEY: ${RISKSERVE_ADMIN_KEY:-}
  RISKSERVE_RETENTION_DAYS: ${RISKSERVE_RETENTION_DAYS:-}

x-member: &member
  <<: *container
  profiles: [cluster]
  build:
    context: .
    args:
      EXTRAS: postgres,celery
  environment:
    <<: *settings
    RISKSERVE_DATABASE_URL: postgresql://riskserve@postgres/riskserve
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
    RISKSERVE_BROKER_URL: redis://valkey:6379
  networks: [default, backend]
  depends_on:
    postgres: {condition: service_healthy}
    valkey: {condition: service_healthy}

services:
  riskserve:
    <<: *container
    build: .
    command: serve --host 0.0.0.0 --demo
    environment: *settings
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data", "backups:/backups"]

  replica1:
    <<: *member
    command: serve --host 0.0.0.0 --demo
    ports: ["127.0.0.1:8001:8000"]

  replica2:
    <<: *member
    ports: ["127.0.0.1:8002:8000"]

  worker:
    <<: *member
    command: worker
    deploy: {replicas: 2}
    stop_grace_period: 5m  # to finish its jobs; after that another worker takes them
    healthcheck: {disable: true}  # the image's check asks the web server
    networks: [backend]

  postgres:
    <<: *service
    profiles: [cluster]
    image: postgres:17
    mem_limit: 2g
    stop_grace_period: 1m
    environment:
      # There is no default: PostgreSQL refuses to set itself up until this is given.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username riskserve
      interval: 2s
      retries: 30
    networks: [backend]
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-backups:/backups
      - ./deploy/postgres-user.sql:/docker-entrypoint-initdb.d/user.sql:ro

  # Holds only the ids of jobs, which are sent again if it loses them.
  valkey:
    <<: *service
    profiles: [cluster]
    image: valkey/valkey:8
    mem_limit: 256m
    healthcheck:
      test: valkey-cli ping
      interval: 2s
      retries: 30
    networks: [backend]

networks:
  backend:
    internal: true

volumes:
  backups:
  data:
  postgres:
  postgres-backups:
