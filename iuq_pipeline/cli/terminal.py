"""A run as the terminal shows it: a line a step, a bar for the work in hand, and the closing summary."""

import textwrap
from datetime import timedelta
from pathlib import Path
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TaskID, TextColumn
from rich.text import Text

from iuq_pipeline.results import REPORT, read_summary
from iuq_pipeline.step import Step
from iuq_pipeline.watcher import LoggingWatcher, Watcher


def plain_console(stderr: bool = False) -> Console:
    """A console that takes no text for markup, since what it prints holds the user's names."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Standing(ProgressColumn):
    """How much of a task is done and how long the rest will take, or else how long it has been going."""

    def render(self, task: Task) -> Text:
        if task.total is None:
            return Text(str(timedelta(seconds=round(task.elapsed or 0))), "dim")
        left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
        return Text(f"{task.completed:,.0f} of {task.total:,.0f}{left}")


class TerminalWatcher(Watcher):
    """Draws bars on a terminal. Into a file or a pipe it writes a line now and then."""

    def __init__(self) -> None:
        self._console = plain_console()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            _Standing(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=3600,
            disable=not self._console.is_terminal,
        )
        self._lines = LoggingWatcher(lambda line: self._console.print(f"  {line}"), self.warn, interval=30)
        self._step = ""
        self._bar: TaskID | None = None
        self._task = ""
        self._done = 0

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._bars.live.stop()

    def started(self, step: Step) -> None:
        self._step, self._task = step.name, ""
        self._replace_bar(self._bars.add_task(f"  {step.name}", total=None))

    def progress(self, task: str, done: int, total: int) -> None:
        if not self._console.is_terminal:
            return self._lines.progress(f"{self._step}: {task}", done, total)
        if self._bar is None or task != self._task or done < self._done:
            self._replace_bar(self._bars.add_task(f"  {self._step}: {task}", total=total, completed=done))
        else:
            self._bars.update(self._bar, completed=done, total=total)
        self._task, self._done = task, done

    def finished(self, step: Step, seconds: float, cached: bool) -> None:
        self._replace_bar(None)
        took = "reused" if cached else f"{seconds:.1f} s"
        self._console.print(f"  {step.name:<21} {took:>9}", style="dim" if cached else None)

    def warn(self, message: str) -> None:
        console = self._console if self._console.is_terminal else plain_console(stderr=True)
        console.print(f"Warning: {message}", style="yellow")

    def _replace_bar(self, bar: TaskID | None) -> None:
        if self._bar is not None:
            self._bars.remove_task(self._bar)
        self._bar = bar


def print_summary(folder: Path) -> None:
    """The answer, the checks that failed, and where to read more."""
    summary = read_summary(folder)
    console = plain_console()

    def paragraph(text: str, indent: str = "") -> str:
        if not console.is_terminal:
            return indent + text
        return textwrap.fill(text, min(console.width, 120), initial_indent=indent, subsequent_indent=f"{indent}  ")

    console.print()
    for line in summary["headline"]:
        console.print(paragraph(line))
    checks = summary["checks"]
    failed = [check for check in checks if not check["passed"]]
    if failed:
        console.print(f"\n{len(failed)} of {len(checks)} checks failed:", style="bold yellow")
        for check in failed:
            console.print(paragraph(f"{check['name']}: {check['message']}", "  "), style="yellow")
    elif checks:
        console.print(f"\nAll checks passed ({len(checks)}).", style="green")
    console.print(f"\nReport: {folder / REPORT}", style="bold")
