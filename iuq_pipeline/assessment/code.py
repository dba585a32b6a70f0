"""Call the user's code in a process of its own, so that it is loaded afresh and can be timed out."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.assessment import code_process
from iuq_pipeline.readers.text import require_file
from iuq_pipeline.study.assessment import CodeSettings


def run_code(code: CodeSettings, parts: list[str], draws: Floats) -> Floats:
    """The code's output (n,) for draws (n, P) of its parts."""
    require_file(code.file)
    with tempfile.TemporaryDirectory(prefix="iuq-code-") as scratch:
        draws_file, outputs_file, log_file = (Path(scratch, name) for name in ("draws.npy", "outputs.npy", "log"))
        np.save(draws_file, draws)
        command = [
            sys.executable,
            "-B",
            "-P",
            code_process.__file__,
            scratch,
            str(code.file),
            code.python.rpartition(":")[2],
        ]
        try:
            with log_file.open("wb") as log:
                status = subprocess.call(
                    [*command, *parts],
                    cwd=code.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                    timeout=code.timeout,
                )
        except subprocess.TimeoutExpired:
            raise InputError(
                f"The code {code.python} was ended after {code.timeout:g} s. Lower `samples` or raise `timeout`."
            ) from None
        if not outputs_file.exists():
            last = log_file.read_bytes()[-2000:].decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"The code {code.python} failed: {last or f'it ended with exit status {status}'}")
        return np.load(outputs_file)
