# Dagster and MLflow on PostgreSQL. docs/docker.md says how to start them.
name: iuq

x-iuq: &iuq
  image: iuq
  pull_policy: never
  init: true
  restart: unless-stopped

x-environment: &environment
  PGPASSWORD: ${IUQ_DB_PASSWORD:?choose a password for the database}
  DAGSTER_DISABLE_TELEMETRY: "true"
  MLFLOW_DISABLE_TELEMETRY: "true"
  DO_NOT_TRACK: "true"

x-dagster: &dagster
  <<: *iuq
  environment:
    <<: *environment
    IUQ_HOME: /var/lib/iuq
    DAGSTER_HOME: /var/lib/iuq/dagster
    IUQ_STUDIES: ${IUQ_STUDIES:-}
    IUQ_TIMEZONE: ${IUQ_TIMEZONE:-UTC}
    MLFLOW_TRACKING_URI: http://mlflow:5000
    IUQ_MLFLOW_URL: http://127.0.0.1:${IUQ_MLFLOW_PORT:-5000}
  volumes:
    - home:/var/lib/iuq
    - ./dagster.yaml:/var/lib/iuq/dagster/dagster.yaml:ro
    - ./workspace.yaml:/etc/iuq/workspace.yaml:ro
    - ${IUQ_STUDY_FOLDER:?name the folder that holds your studies}:/studies

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 2m

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: iuq
      POSTGRES_PASSWORD: ${IUQ_DB_PASSWORD:?choose a password for the database}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, iuq]

  mlflow:
    <<: *iuq
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        IUQ_UID: ${IUQ_UID:-1000}
    command: [mlflow, server, --host, 0.0.0.0, --port, "5000", --workers, "1"]
    environment:
      <<: *environment
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://iuq@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /var/lib/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_MODEL_CATALOG_URI: ""
    volumes:
      - artifacts:/var/lib/mlflow
    ports:
      - 127.0.0.1:${IUQ_MLFLOW_PORT:-5000}:5000
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:5000/health')"]

  # Loads the studies and carries out their runs, so the web server and the daemon can restart in the middle of one.
  studies:
    <<: *dagster
    command: [dagster, code-server, start, --host, 0.0.0.0, --port, "4000", --module-name, iuq_pipeline.definitions]
    depends_on:
      mlflow: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, dagster, api, grpc-health-check, --host, 127.0.0.1, --port, "4000"]

  webserver:
    <<: *dagster
    command: [dagster-webserver, --host, 0.0.0.0, --port, "3000", --workspace, /etc/iuq/workspace.yaml]
    ports:
      - 127.0.0.1:${IUQ_PORT:-3000}:3000
    depends_on:
      studies: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:3000/server_info')"]

  daemon:
    <<: *dagster
    command: [dagster-daemon, run, --workspace, /etc/iuq/workspace.yaml]
    depends_on:
      webserver: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, dagster-daemon, liveness-check]

volumes:
  home:
  artifacts:
  postgres:
