# The password comes from PGPASSWORD.
storage:
  postgres:
    postgres_url: postgresql://iuq@postgres:5432/dagster
telemetry:
  enabled: false
nux:
  enabled: false
