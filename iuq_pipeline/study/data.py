"""The `[[data]]` tables."""

from typing import Literal

from iuq_pipeline.study.section import Section, StudyPath


class DataSettings(Section):
    """One experiment's measurements."""

    name: str
    simulator: str | None = None
    files: dict[str, StudyPath]
    noise: Literal["constant", "proportional"] | None = None

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The simulator's channels that this experiment measures."""
        return tuple(self.files)
