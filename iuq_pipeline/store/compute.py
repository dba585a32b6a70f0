"""Compute one step from its stored inputs, and store the result under its key."""

import importlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_pipeline.publish import write_deliverable
from iuq_pipeline.step import Context, Deliverable, Record, Step
from iuq_pipeline.store.entries import FIGURE, VALUE, Entry, Origin, Preview, Store
from iuq_pipeline.store.files import write_marks
from iuq_pipeline.store.plan import Plan

if TYPE_CHECKING:
    from pandas import DataFrame

_PREVIEW_ROWS = 12
_PREVIEW_COLUMNS = 16


def compute_entry(
    step: Step,
    plan: Plan,
    store: Store,
    context: Context[Any],
    upstream: Mapping[str, Entry],
    origin: Callable[[float], Origin],
) -> Entry:
    """Inputs are always read from the store, so a step gets the same values whether they are fresh or reused."""
    from iuq_pipeline.report.page import png
    from iuq_pipeline.store import codec

    started = time.perf_counter()
    module = importlib.import_module(step.module)
    inputs = {step.scope.plain(name): codec.load(upstream[name].folder / VALUE) for name in step.reads}
    with store.draft() as draft:
        with _unchanged(step, plan):
            result = module.compute(context, **inputs)
            record: Record = module.record(context, result, **inputs)
        if isinstance(result, Deliverable):
            write_deliverable(result, draft / VALUE)
        else:
            codec.save(result, draft / VALUE)
        if record.figure is not None:
            (draft / FIGURE).write_bytes(png(record.figure))
        entry = Entry(
            folder=store.folder(step.name, plan.key(step.name)),
            recipe=plan.recipes[step.name],
            origin=origin(time.perf_counter() - started),
            parameters=record.parameters,
            metrics={name: float(value) for name, value in record.metrics.items()},
            losses={name: [float(value) for value in curve] for name, curve in record.losses.items()},
            checks=tuple(
                Check(check.name, bool(check.passed), step.scope.said(check.message)) for check in record.checks
            ),
            preview=None if record.table is None else _preview(record.table),
        )
        return store.commit(draft, entry)


@contextmanager
def _unchanged(step: Step, plan: Plan) -> Iterator[None]:
    """Refuse work during which the step's files differed, even for a moment, from those that its key stands for."""
    upstream = {name for each in plan.lineage(step.name) for name in each.sources}
    sources = [each for each in plan.graph.sources if each.name in (step.sources if each.read_once else upstream)]
    planned = [path for source in sources for path in plan.sources[source.name].paths]

    def compare_contents() -> None:
        for source in sources:
            then, now = plan.sources[source.name], source.snapshot()
            for path, _ in {*zip(then.paths, then.hashes, strict=True)} ^ {*zip(now.paths, now.hashes, strict=True)}:
                raise _changed(path, step)

    marks = write_marks(planned)
    compare_contents()
    yield
    compare_contents()
    for path, before, after in zip(planned, marks, write_marks(planned), strict=True):
        if before != after:
            raise _changed(path, step)


def _changed(path: Path, step: Step) -> InputError:
    return InputError(f"{path} changed during the run, so `{step.name}` was not stored. Run the study again.")


def _preview(table: "DataFrame") -> Preview:
    corner = table.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    rows = [
        [f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in corner.itertuples(index=False)
    ]
    return Preview([str(column) for column in corner.columns], rows, len(table))
