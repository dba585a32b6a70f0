"""A saved calibration as the start of further work, and the folder that such work writes."""

import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_core.inputs import Box
from iuq_core.prediction.support import SupportedModel
from iuq_pipeline.home import require_writable
from iuq_pipeline.lineage.provenance import now
from iuq_pipeline.publish import publish, write_deliverable
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.page import render
from iuq_pipeline.results import REPORT, SUMMARY, Result, load_result, read_summary
from iuq_pipeline.step import Deliverable
from iuq_pipeline.store.files import Snapshot, digest_of
from iuq_pipeline.wording import listed, offer


@dataclass(frozen=True)
class Saved:
    result: Result
    model: SupportedModel
    rival: str | None

    @classmethod
    def of(cls, result: Result, rival: str | None = None) -> Self:
        """A study with several credible rivals needs one named."""
        model, rivals = result.model, getattr(result.model, "models", None)
        if rivals:
            if rival is None and len(rivals) > 1:
                raise InputError(f"The rivals {listed(rivals)} are all credible. Name one with --rival, and try each.")
            rival = rival or next(iter(rivals))
            if rival not in rivals:
                raise InputError(f"`{rival}` is not a credible rival of {result.folder}. {offer(rival, rivals)}")
            model = rivals[rival]
        elif rival:
            raise InputError(f"{result.folder} has no rivals. Leave out --rival.")
        if not isinstance(model, SupportedModel):
            raise InputError(f"{result.folder} holds no calibration. Name the folder that `iuq run` wrote for one.")
        return cls(result, model, rival)

    @property
    def provenance(self) -> dict[str, Any]:
        return dict(self.result.summary["provenance"])

    @property
    def tables(self) -> dict[str, Any]:
        """The name, the seed and the inputs, as a study file gives them."""
        space = self.model.space
        inputs = {kind: _table_of(getattr(space, kind)) for kind in ("aleatory", "epistemic", "conditions")}
        return {"name": self.provenance["study"], "seed": self.provenance["seed"], **inputs}

    def folder_for(self, kind: str, out: str | PathLike[str] | None) -> Path:
        """Where a prediction or a validation goes: by default beside the results. It replaces only one of its kind."""
        source = self.result.folder.resolve()
        folder = Path(out).expanduser().absolute() if out else source.with_name(f"{source.name}-{kind}")
        require_writable(folder, "Choose another with --out.")
        taken = any((folder / name).exists() for name in (SUMMARY, REPORT))
        with suppress(InputError):
            taken = read_summary(folder).get("kind") != kind
        if taken:
            raise InputError(f"{folder} holds other results, which a {kind} would replace. Choose another with --out.")
        return folder

    def write(
        self, kind: str, chapters: Sequence[Chapter], checks: Sequence[Check], inputs: Collection[Path], out: Path
    ) -> Result:
        """Write a folder that `load_result` reads, from chapters and the files that they were made from."""
        name, lines = self.provenance["study"], tuple(line for each in chapters for line in each.headline)
        subtitle = f"A {kind} from the calibration {self.provenance['key'][:12]}" + f", rival {self.rival}" * bool(
            self.rival
        )
        page = render(
            "page.html",
            "iuq_pipeline.decisions",
            title=name,
            subtitle=subtitle,
            headline=lines,
            checks=checks,
            chapters=chapters,
        )
        summary = {"kind": kind, "confidence": self.model.confidence}
        summary |= {key: value for each in chapters for key, value in each.summary.items()}
        tables = {key: table for each in chapters for key, table in each.tables.items()}
        origin = {"study": name, "calibration": self.provenance["key"], "rival": self.rival}
        origin |= {"sources": Snapshot.of(inputs).contents}
        provenance = origin | {"key": digest_of([origin, page])[:32], "published": now()}
        with tempfile.TemporaryDirectory() as temporary:
            write_deliverable(Deliverable(summary, tables, lines, page), stored := Path(temporary) / kind)
            publish(stored, out, {"checks": [asdict(each) for each in checks], "provenance": provenance}, "", inputs)
        return load_result(out)


def _table_of(box: Box) -> dict[str, Any]:
    return {
        name: {"bounds": (lower, upper), "scale": "log" if log else "linear"}
        for name, lower, upper, log in zip(box.names, box.lower, box.upper, box.log, strict=True)
    }
