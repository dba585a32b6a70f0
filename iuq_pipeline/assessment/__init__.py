"""The steps of an assessment of model uncertainty. Importing this package loads none of them."""

from iuq_pipeline.assessment.description import describe
from iuq_pipeline.assessment.graph import assessment_graph

__all__ = ["assessment_graph", "describe"]
