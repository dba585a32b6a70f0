"""What `workspace.yaml` loads: the studies listed in `IUQ_STUDIES`, or else the demo."""

from iuq_pipeline.assets.studies import definitions_of
from iuq_pipeline.home import listed_studies

defs = definitions_of(listed_studies())
