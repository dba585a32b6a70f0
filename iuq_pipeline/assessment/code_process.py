"""The script in which the user's code runs: `code_process.py SCRATCH FILE FUNCTION PART...`.

It reads `draws.npy` and writes `outputs.npy`, or else says why not on its last line of standard error.
"""

import runpy
import sys
import traceback
from pathlib import Path

import numpy as np


def main(scratch: str, file: str, function: str, *parts: str) -> None:
    draws = np.load(Path(scratch, "draws.npy"))
    sys.argv, sys.path[:0] = [file], [str(Path(file).parent), str(Path.cwd())]
    try:
        names = runpy.run_path(file)
        if not callable(names.get(function)):
            sys.exit(f"its file has no function `{function}`.")
        returned = names[function](dict(zip(parts, draws.T.copy(), strict=True)))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        place = f" (line {lines[-1]})" if lines else ""
        given = f"It is given a mapping from {', '.join(parts)} to arrays."
        sys.exit(" ".join(f"{type(error).__name__}: {str(error)[:500]}{place}. {given}".split()))
    outputs = np.asarray(returned)
    if outputs.shape != draws.shape[:1] or outputs.dtype.kind not in "biuf":
        got = f"a {type(returned).__name__} of shape {outputs.shape}"
        sys.exit(f"it must return an array of {len(draws)} real numbers, one a case, and returned {got}.")
    np.save(Path(scratch, "outputs.npy"), np.ma.filled(np.ma.asarray(returned, float), np.nan))


if __name__ == "__main__":
    main(*sys.argv[1:])
