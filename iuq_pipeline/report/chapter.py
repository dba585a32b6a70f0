"""One topic's share of a calibration's results."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Chapter:
    title: str = ""
    html: str = ""
    """The section under the title, from `page.render`. Without it, the page leaves the chapter out."""
    headline: tuple[str, ...] = ()
    """Plain lines for the top of the page and for the closing summary."""
    summary: dict[str, Any] = field(default_factory=dict)
    """Top-level entries of `summary.json`."""
    tables: "dict[str, DataFrame]" = field(default_factory=dict)
    """Each becomes `<name>.parquet`."""
