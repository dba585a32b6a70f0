"""An executable's kept files, read again after the study's `outputs` or grid has changed."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress

from iuq_core.progress import Progress
from iuq_pipeline.campaign import chunks
from iuq_pipeline.campaign.chunks import Entry
from iuq_pipeline.campaign.run_store import RunStore
from iuq_pipeline.simulators.contract import Problem
from iuq_pipeline.simulators.outputs import NotKept, read_call


def reread(problem: Problem, store: RunStore, progress: Progress) -> Iterator[list[Entry]]:
    """The runs that `store` lacks and the stores beside it have, a chunk at a time. The files stay where they are."""
    paths = [path for path in sorted(store.folder.parent.glob("*/*.parquet")) if path.parent != store.folder]
    known = store.keys()
    for done, path in enumerate(paths):
        if all(row.tobytes() in known for row in chunks.rows_of(chunks.read_facts(path))):
            continue
        entries = []
        for call, files in chunks.read_raw(path):
            if files is None:
                entries += [each for each in call if each.run.status in ("failed", "timed_out")]
                continue
            with suppress(NotKept):
                for each, run in zip(call, read_call(problem, files, len(call)), strict=True):
                    run = dataclasses.replace(each.run, status=run.status, error=run.error, curves=run.curves)
                    entries.append(dataclasses.replace(each, run=run))
        yield entries
        progress("reading kept outputs again", done + 1, len(paths))
