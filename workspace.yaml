# For `dagster dev -w workspace.yaml`. It serves the study files listed in IUQ_STUDIES, or else the demo.
load_from:
  - python_module:
      module_name: iuq_pipeline.definitions
      location_name: iuq
