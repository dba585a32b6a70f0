# Read by `dagster dev -w workspace.yaml` when DAGSTER_HOME is not set. `iuq ui` needs neither file.
telemetry:
  enabled: false
nux:
  enabled: false
