"""A process of its own for a simulator, so that it can be timed out, can crash, and is always loaded afresh.

The worker ends, with all that it started, when its input closes, which also happens when its parent is killed.
"""

import contextlib
import ctypes
import dataclasses
import os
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
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run, ended_badly, load_simulator
from iuq_pipeline.simulators.file_watch import FileWatch
from iuq_pipeline.simulators.messages import receive, send

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_LOAD = 600
_START = f"""
import sys
sys.path.insert(0, sys.argv.pop())  # the parent's iuq, whichever other is installed
import iuq_core, iuq_pipeline
sys.path.append(sys.path.pop(0))
from {__name__} import serve
serve()
"""


class Worker:
    """The parent's handle on one worker process."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.used = False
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
        return self._process.poll() is None and not self._timed_out

    @property
    def crashed(self) -> bool:
        return self._process.poll() is not None and not self._timed_out

    def run(self, rows: Floats, limit: float) -> list[Run]:
        """As `Simulator.run`. After `limit` seconds the worker is ended and the call has failed."""
        if not self.used:
            try:
                self._ask(self.problem, max(limit, _SECONDS_TO_LOAD))
            except CallFailed as failure:
                if failure.from_outside:
                    raise
                raise InputError(f"The simulator cannot be loaded: {failure.error}") from None
            self.used = True
        self._log.truncate(0)
        return self._ask(rows, limit)

    def kill(self) -> None:
        """End the worker and all that it started. Any thread may call this."""
        _kill_tree(self._process.pid, self._process.poll() is None)

    def close(self) -> None:
        self.kill()
        for stream in (self._process.stdin, self._process.stdout, self._log):
            with contextlib.suppress(OSError):
                if stream:
                    stream.close()
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def _ask(self, request: Any, limit: float) -> Any:
        assert self._process.stdin and self._process.stdout
        timer = threading.Timer(min(limit, threading.TIMEOUT_MAX), self._time_out)
        timer.daemon = True
        timer.start()
        try:
            send(request, self._process.stdin)
            reply = receive(self._process.stdout)
        except (EOFError, BrokenPipeError):
            self.kill()
            code = self._process.wait()
            if self._timed_out:
                raise CallFailed(f"it was ended at the time limit of {limit:g} s", "timed_out") from None
            raise ended_badly(code, Path(self._log.name)) from None
        finally:
            timer.cancel()
        if isinstance(reply, Exception):
            raise reply
        return reply


def serve() -> None:
    """The worker's main loop: load the simulator that the first request describes, then run rows."""
    scratch = sys.argv.pop()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a simulator's own forks must not keep the parent waiting for a reply
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))
    if sys.platform == "linux":  # what a run detaches stays among this worker's descendants, and so ends with it
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    tempfile.tempdir = scratch
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, scratch), daemon=True).start()
    simulator = watch = None
    while True:
        request = inbox.get()
        reply: Any = None
        try:
            if simulator is None:
                if request.settings.folder.is_dir():
                    os.chdir(request.settings.folder)
                watch = FileWatch(request.settings.folder) if request.settings.python else None
                simulator = load_simulator(request)
            else:
                start = time.perf_counter()
                runs = simulator.run(request)
                cost: dict[str, Any] = {"call_seconds": time.perf_counter() - start, "call_bytes": _memory()}
                reply = [dataclasses.replace(run, call_runs=len(runs), **cost) for run in runs]
                reply[0] = dataclasses.replace(reply[0], files_read=watch.news() if watch else {})
        except CallFailed as failure:
            reply = CallFailed(failure.error, failure.status, failure.from_outside)
        except InputError as error:
            reply = InputError(str(error))
        except OSError as error:
            reply = OSError(error.errno, error.strerror, str(error.filename or scratch))
        with contextlib.suppress(BrokenPipeError):
            send(reply, replies)
        with contextlib.suppress(ChildProcessError):
            while sys.platform == "linux" and os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _memory() -> int:
    """This process's resident bytes, and the most of any program that it has run."""
    own = psutil.Process().memory_info().rss
    if sys.platform == "win32":
        return own
    import resource

    return own + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[Any], scratch: str) -> None:
    try:
        while True:
            inbox.put(receive(requests))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        _kill_tree(os.getpid(), alive=True)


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
