"""One run of one study: reuse or compute the steps asked for, track them, and publish the report.

The command line, Python and the web UI all do their work through this, from inside the study's Dagster assets.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from iuq_pipeline.home import iuq_home, require_writable, results_folder
from iuq_pipeline.lineage.provenance import now, provenance_of, provenance_section
from iuq_pipeline.publish import publish
from iuq_pipeline.step import Context, Step
from iuq_pipeline.store.compute import compute_entry
from iuq_pipeline.store.entries import VALUE, Entry, Origin, Store
from iuq_pipeline.store.ledger import Latest, Ledger
from iuq_pipeline.store.plan import Plan, read_study
from iuq_pipeline.tracking.tracker import TrackedRun, Tracker
from iuq_pipeline.watcher import Watcher


@dataclass(frozen=True)
class Outcome:
    """What became of a step in this materialization."""

    entry: Entry
    cached: bool
    seconds: float
    tracked: TrackedRun | None


class Materialization:
    """Made by `materialization`."""

    def __init__(self, plan: Plan, home: Path, out: Path, run_id: str, tracker: Tracker, watcher: Watcher) -> None:
        self.plan = plan
        self.home = home
        self.out = out
        self.run_id = run_id
        self.tracker = tracker
        self.watcher = watcher
        self.outcomes: dict[str, Outcome] = {}
        self.failure: BaseException | None = None
        """What stopped a step. No step is started after that, so bad data costs no simulation."""
        self.published = False
        self.killed_run: str | None = None
        """The study's last run, if it was killed and so could not say that it had ended."""
        self._store = Store(home)
        self._ledger = Ledger(home)
        before = self._ledger.latest(plan.study.name)
        self._latest = Latest(str(plan.path), plan.files_digest)
        if before:
            self._latest.keys, self._latest.results = before.keys, before.results

    def materialize(self, name: str) -> Outcome:
        """Bring a step up to date, after all that it depends on. The last step is published too."""
        try:
            for step in self.plan.lineage(name):
                if step.name not in self.outcomes:
                    self.outcomes[step.name] = self._reuse_or_compute(step)
            if name == self.plan.graph.steps[-1].name:
                self._publish(name)
        except BaseException as error:
            self.failure = error
            raise
        return self.outcomes[name]

    def _reuse_or_compute(self, step: Step) -> Outcome:
        started = time.perf_counter()
        self.tracker.start_step(step.name)
        entry = self._store.find(step.name, self.plan.key(step.name))
        cached = entry is not None
        if entry is None:
            self.watcher.started(step)
            upstream = {each.name: self.outcomes[each.name].entry for each in self.plan.lineage(step.name)[:-1]}
            checks = tuple(check for each in upstream.values() for check in each.checks)
            plots = {step.scope.plain(name): each.figure for name, each in upstream.items() if each.figure}
            context = Context(step.scope.study or self.plan.study, self.home, self.watcher.progress, checks, plots)
            entry = compute_entry(step, self.plan, self._store, context, upstream, self._origin)
        seconds = time.perf_counter() - started if cached else entry.origin.seconds
        self._latest.keys[step.name] = entry.key
        self._ledger.write(self.plan.study.name, self._latest)
        self.watcher.finished(step, seconds, cached)
        tracked = self.tracker.current_step()
        self.tracker.finish_step(entry.folder, cached)
        return Outcome(entry, cached, seconds, tracked)

    def _origin(self, seconds: float) -> Origin:
        run = self.tracker.current_step()
        if run is None:
            return Origin(now(), seconds, self.run_id, None, None, None)
        return Origin(now(), seconds, self.run_id, run.run, run.experiment, self.tracker.store)

    def _publish(self, name: str) -> None:
        entries = {step: outcome.entry for step, outcome in self.outcomes.items()}
        ordered = [step.name for step in self.plan.graph.steps if step.name in entries]
        provenance = provenance_of(self.plan, entries, self.run_id, self.tracker.parent)
        additions = {
            "checks": [asdict(check) for step in ordered for check in entries[step].checks],
            "seconds": {step: round(self.outcomes[step].seconds, 3) for step in ordered},
            "provenance": provenance,
        }
        inputs = [path for snapshot in self.plan.sources.values() for path in snapshot.paths]
        publish(entries[name].folder / VALUE, self.out, additions, provenance_section(provenance), inputs)
        self.published = True
        self._latest.results = str(self.out)
        self._ledger.write(self.plan.study.name, self._latest)
        self.tracker.published(self.out)


@contextmanager
def materialization(
    path: Path, out: Path | None, overrides: Mapping[str, Any] | None, run_id: str, watcher: Watcher
) -> Iterator[Materialization]:
    """Take the study's turn, fix its plan and open its MLflow run. `run_id` is the Dagster run's."""
    home = iuq_home()
    name = read_study(path, overrides)[0].name
    out = results_folder(name, out)
    require_writable(home, "Set IUQ_HOME to another.")
    require_writable(out, "Choose another with --out.")
    waiting = f"Waiting for another run of `{name}` to finish."
    with Ledger(home).turn(name, run_id, lambda: watcher.warn(waiting)) as killed_run:
        plan = Plan.of(path, overrides)
        tracker = Tracker(home, name, run_id, watcher.warn)
        run = Materialization(plan, home, out, run_id, tracker, watcher)
        run.killed_run = killed_run
        try:
            yield run
        except BaseException as error:
            run.failure = run.failure or error
            raise
        finally:
            tracker.close(run.failure)
