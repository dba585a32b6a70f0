"""`iuq check`."""

from iuq_pipeline.cli.options import StudyFile


def check(study: StudyFile) -> None:
    """Read the data, try the simulator and estimate the cost."""
