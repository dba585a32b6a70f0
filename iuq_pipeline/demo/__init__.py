"""The study that `iuq demo` runs: the twin, and measurements of a real system whose truth is known."""

from iuq_pipeline.demo.folder import write_demo

__all__ = ["write_demo"]
