# The password comes from PGPASSWORD.
storage:
  postgres:
    postgres_url: postgresql+psycopg2://iuq@postgres:5432/dagster
telemetry:
  enabled: false
nux:
  enabled: false
