"""The `[simulator]` table."""

from typing import Any

from iuq_pipeline.study.section import Section


class SimulatorSettings(Section):
    """A simulator, its time grid and its budget."""

    python: str
    time: Any
    runs: int | None = None
