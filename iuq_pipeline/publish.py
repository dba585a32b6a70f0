"""Turn a report's deliverable into files, and put them into the results folder."""

import json
import math
import shutil
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from iuq_core.errors import InputError
from iuq_pipeline.results import FORMAT_VERSION, MODEL, REPORT, SUMMARY, read_summary
from iuq_pipeline.step import PROVENANCE_MARKER, Deliverable
from iuq_pipeline.store.files import files_in

_DRAFT = ".iuq-publishing-"


def write_deliverable(deliverable: Deliverable, folder: Path) -> None:
    """Write the results as the store keeps them: complete but for what differs from run to run."""
    from iuq_pipeline.store import codec

    folder.mkdir()
    _write_json(deliverable.summary | {"headline": deliverable.headline}, folder / SUMMARY)
    (folder / REPORT).write_text(deliverable.page, encoding="utf-8")
    for name, table in deliverable.tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    if deliverable.model is not None:
        codec.save(deliverable.model, folder / MODEL)


def publish(stored: Path, out: Path, additions: Mapping[str, Any], section: str, inputs: Collection[Path]) -> None:
    """Copy what `write_deliverable` wrote to `out`, with `additions` to the summary and the provenance `section`.

    Only the files of this result and of the one before it are touched, and never one of the study's `inputs`. All
    are written aside first and then renamed into place. `summary.json` goes first and comes back last, so a folder
    that has one holds a whole result.
    """
    names = sorted(files_in(stored).keys() - {SUMMARY})
    for clash in {(out / name).resolve() for name in (*names, SUMMARY)} & {path.resolve() for path in inputs}:
        raise InputError(f"The results would replace {clash}, which the study reads. Choose another folder with --out.")
    own = json.loads((stored / SUMMARY).read_bytes())
    summary = {"format_version": FORMAT_VERSION, **own, **{key: additions[key] for key in additions if key not in own}}
    page = (stored / REPORT).read_text(encoding="utf-8").replace(PROVENANCE_MARKER, section, 1)

    out.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in out.glob(f"{_DRAFT}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=out) as temporary:
        draft = Path(temporary)
        shutil.copytree(stored, draft, dirs_exist_ok=True)
        (draft / REPORT).write_text(page, encoding="utf-8")
        _write_json(summary | {"files": names}, draft / SUMMARY)
        for name in names:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
        outdated = _published_files(out) - set(names)
        (out / SUMMARY).unlink(missing_ok=True)
        for name in outdated:
            (out / name).unlink(missing_ok=True)
        for name in (*names, SUMMARY):
            (draft / name).replace(out / name)


def _published_files(out: Path) -> set[str]:
    with suppress(InputError):
        return {name for name in read_summary(out)["files"] if (out / name).resolve().is_relative_to(out.resolve())}
    return set()


def _write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(_strict(value), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _strict(value: Any) -> Any:
    """JSON that any parser reads: NumPy's values become Python's, and what is not finite becomes null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
