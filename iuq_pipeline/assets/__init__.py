"""A study's graph as Dagster definitions: assets, checks, sources, a job, a schedule and a sensor."""

import warnings

import dagster

# Observable source assets are marked beta, which is nothing that a user can act on.
warnings.filterwarnings("ignore", category=dagster.BetaWarning, module=r"(dagster|iuq_pipeline)\b")
