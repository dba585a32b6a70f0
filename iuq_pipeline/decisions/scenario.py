"""What a prediction is asked about: a whole or partial study file, read against the saved calibration."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_core.prediction.local_emulator import FEWEST_RUNS
from iuq_core.runs import RunBatch, Simulate
from iuq_pipeline.campaign import Campaign
from iuq_pipeline.campaign.probe import first_error, title
from iuq_pipeline.decisions.saved import Saved
from iuq_pipeline.home import iuq_home
from iuq_pipeline.step import Scope
from iuq_pipeline.store.files import Snapshot
from iuq_pipeline.store.files_read import defining_files
from iuq_pipeline.study.calibration import SOLE_SIMULATOR, CalibrationStudy
from iuq_pipeline.study.data import DataSettings
from iuq_pipeline.study.inputs import InputSettings
from iuq_pipeline.study.load import read_values, study_of
from iuq_pipeline.study.rival_study import RivalStudy
from iuq_pipeline.wording import listed, offer

_NO_PART_OF_THE_MODEL = {"time", "runs", "timeout", "retries", "channels"}


@dataclass(frozen=True)
class Scenario:
    """`study` has the calibration's inputs, and conditions whose bounds hold the `fixed` values."""

    saved: Saved
    study: CalibrationStudy
    fixed: dict[str, float]

    @classmethod
    def of(cls, saved: Saved, path: Path, fixed: Mapping[str, float], channels: Sequence[str]) -> Self:
        values = read_values(path)
        if not values.get("rivals"):
            values = saved.tables | values | {"data": values.get("data") or _stand_in_data(saved, values)}
        study = study_of(values, path)
        if isinstance(study, RivalStudy) and saved.rival in study.calibrations:
            study = study.calibrations[saved.rival]
        if not isinstance(study, CalibrationStudy):
            raise InputError(f"{path} must give the simulator to predict with, in a `[simulator]` table.")
        for kind in ("aleatory", "epistemic"):
            if getattr(study.space, kind) != (known := getattr(saved.model.space, kind)):
                raise InputError(
                    f"{path}: `[{kind}]` differs from the calibration's, which has {listed(known.names)}. Leave the "
                    "table out, or run the study again."
                )
        changes: dict[str, Any] = {"conditions": _conditions(saved, study, fixed, path)}
        if channels:
            changes["data"] = [_asking_for(study, name) for name in channels]
        return cls(saved, study.model_copy(update=changes), dict(fixed))

    def is_calibrated(self, name: str) -> bool:
        """Whether a simulator has the very settings and files with which the calibration ran it."""
        saved, simulator = self.saved, self.study.all_simulators[name]
        table = "simulator." if name == SOLE_SIMULATOR else f"simulators.{name}."
        prefix, source = f"rivals.{saved.rival}." * bool(saved.rival) + table, "simulator"
        then = {
            key.removeprefix(prefix): value
            for key, value in saved.provenance["settings"].items()
            if key.startswith(prefix)
        }
        before, now = (
            {key: each[key] for key in each.keys() - _NO_PART_OF_THE_MODEL} for each in (then, simulator.identity())
        )
        known = saved.provenance["sources"][Scope.joined(saved.rival, source) if saved.rival else source]
        return (
            before == now
            and all(each in known for each in Snapshot.of(defining_files(simulator, iuq_home())).contents)
            and self.study.space.conditions.names == saved.model.space.conditions.names
        )

    def simulate(self, campaign: Campaign) -> Simulate:
        """Runs at rows in the calibration's unit coordinates, whose conditions may lie past its bounds."""
        known, own = self.saved.model.space, self.study.space.conditions
        shared = [own.names.index(name) for name in known.conditions.names]
        start, stop = known.conditions.to_unit(np.array([own.lower, own.upper])[:, shared])
        given = own.to_unit(
            np.array([self.fixed.get(name, low) for name, low in zip(own.names, own.lower, strict=True)])
        )

        def simulate(rows: Floats) -> Iterator[RunBatch]:
            unknowns, met = np.split(rows, [len(known.aleatory) + len(known.epistemic)], axis=1)
            conditions = np.tile(given, (len(rows), 1))
            conditions[:, shared] = (met - start) / (stop - start)
            campaign.make(wanted := np.hstack([unknowns, conditions]))
            if len(wanted) >= FEWEST_RUNS and all(campaign.errors(wanted)):
                raise InputError(
                    f"{title(campaign.name)} failed in all {len(wanted):,} runs. {first_error(campaign, wanted)}"
                )
            return campaign.read(wanted)

        return simulate


def _stand_in_data(saved: Saved, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A study takes its channels from its data. A file without any gets its requirements', or the calibration's."""
    names = list(values["simulators"]) if isinstance(values.get("simulators"), dict) else [SOLE_SIMULATOR]
    required = [
        each for each in np.ravel(values.get("requirements", [])) if isinstance(each, dict) and "channel" in each
    ]
    tables = []
    for name in names:
        known = [
            channel
            for key, each in saved.model.emulators.items()
            if key == name or len(names) == 1
            for channel in each.channels
        ]
        channels = [str(each["channel"]) for each in required if each.get("simulator", names[0]) == name]
        tables.append({"name": name, "simulator": name, "files": dict.fromkeys(channels or known, "unread")})
    return [each for each in tables if each["files"]]


def _asking_for(study: CalibrationStudy, name: str) -> DataSettings:
    """A channel's name may start with its simulator's and a slash."""
    simulator, _, channel = name.partition("/")
    if simulator not in study.simulators:
        having = [each for each in study.all_simulators if name in study.channels_of(each)]
        if not having and len(study.simulators) > 1:
            raise InputError(f"Say which simulator gives `{name}`, as in `{next(iter(study.simulators))}/{name}`.")
        simulator, channel = next(iter(having or study.all_simulators)), name
    return DataSettings.model_validate({"name": "asked", "simulator": simulator, "files": {channel: "unread"}})


def _conditions(
    saved: Saved, study: CalibrationStudy, fixed: Mapping[str, float], path: Path
) -> dict[str, InputSettings]:
    known = {name: InputSettings(**each) for name, each in saved.tables["conditions"].items()}
    conditions = study.conditions | known
    for name, value in fixed.items():
        if name not in conditions:
            cure = offer(name, conditions) if conditions else f"Give its bounds under [conditions] in {path}."
            raise InputError(f"`{name}` is not a condition. {cure}")
        if not math.isfinite(value) or (conditions[name].scale == "log" and value <= 0):
            raise InputError(f"The condition `{name}` cannot be {value:g}.")
    for name in conditions.keys() - known.keys():
        if name not in fixed or any(name in each.conditions for each in study.requirements):
            raise InputError(f"The calibration had no condition `{name}`. Give its one value with --at {name}=VALUE.")
    for name, each in conditions.items():
        asked = [one[name] for one in (fixed, *(other.conditions for other in study.requirements)) if name in one]
        conditions[name] = each.model_copy(update={"bounds": (min(*each.bounds, *asked), max(*each.bounds, *asked))})
    return conditions
