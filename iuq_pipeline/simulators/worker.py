"""A process of its own for a simulator, so that it can be timed out, can crash, and is always loaded afresh.

Requests and replies are pickled over the worker's pipes. The worker ends, with all that it started, when its input
closes, which also happens when its parent is killed.
"""

import contextlib
import dataclasses
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

import psutil

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run, load_simulator

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_START = f"import sys; sys.path.append(sys.argv.pop()); from {__name__} import serve; serve()"


class Worker:
    """The parent's handle on one worker process."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._loaded = False
        self._timed_out = False
        self._scratch = Path(tempfile.mkdtemp(prefix="iuq-worker-"))
        self._log = (self._scratch / "log").open("a+b", buffering=0)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(self._scratch), str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_ONE_THREAD | dict(os.environ) | problem.settings.environment,
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, rows: Floats, limit: float | None) -> list[Run]:
        """As `Simulator.run`. After `limit` seconds the worker is ended and the call has failed."""
        if not self._loaded:
            try:
                self._ask(self.problem)
            except CallFailed as failure:
                if failure.from_outside:
                    raise
                raise InputError(f"The simulator cannot be loaded: {failure.error}") from None
            self._loaded = True
        self._log.truncate(0)
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, self._time_out)
        timer.daemon = True
        timer.start()
        try:
            return self._ask(rows)
        except CallFailed:
            if self._timed_out:
                raise CallFailed(f"it was ended at the time limit of {limit:g} s", "timed_out") from None
            raise
        finally:
            timer.cancel()

    def kill(self) -> None:
        """End the worker and all that it started. Any thread may call this."""
        _kill_tree(self._process.pid, self.alive)

    def close(self) -> None:
        self.kill()
        for stream in (self._process.stdin, self._process.stdout, self._log):
            with contextlib.suppress(OSError):
                stream and stream.close()  # type: ignore[func-returns-value]
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def _ask(self, request: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            _send(request, self._process.stdin)
            reply = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.kill()
            self._log.seek(0)
            raise ended_badly(self._process.wait(), self._log.read()) from None
        if isinstance(reply, Exception):
            raise reply
        return reply


def ended_badly(code: int, output: bytes) -> CallFailed:
    """The failure of a process with this exit code, quoting the last of its output."""
    how = f"by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with exit status {code}"
    last = " | ".join(line.strip() for line in output[-600:].decode(errors="replace").strip().splitlines()[-4:])
    return CallFailed(f"it ended {how}{': ' * bool(last)}{last}", from_outside=-code in (1, 2, 9, 15))


def serve() -> None:
    """The worker's main loop: load the simulator that the first request describes, then run rows."""
    scratch = sys.argv.pop()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a simulator's own forks must not keep the parent waiting for a reply
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))
    tempfile.tempdir = scratch
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, scratch), daemon=True).start()
    simulator = None
    while True:
        request = inbox.get()
        reply: Any = None
        try:
            if simulator is None:
                if request.settings.folder.is_dir():
                    os.chdir(request.settings.folder)
                simulator = load_simulator(request)
            else:
                start = time.perf_counter()
                runs = simulator.run(request)
                seconds = time.perf_counter() - start
                reply = [dataclasses.replace(run, call_runs=len(runs), call_seconds=seconds) for run in runs]
        except (CallFailed, InputError, OSError) as error:
            reply = error
        with contextlib.suppress(BrokenPipeError):
            _send(reply, replies)


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[Any], scratch: str) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        _kill_tree(os.getpid(), alive=True)


def _send(message: Any, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, protocol=5)
    stream.flush()


def _kill_tree(leader: int, alive: bool) -> None:
    """Kill a process group, and the descendants of its leader that have left it."""
    with contextlib.suppress(psutil.Error):
        family = [*psutil.Process(leader).children(recursive=True), psutil.Process(leader)] if alive else []
        for process in family:
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                if not hasattr(os, "killpg") or os.getpgid(process.pid) != leader:
                    process.kill()
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
