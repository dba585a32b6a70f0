"""`iuq design`."""

from pathlib import Path
from typing import Annotated

import typer

from iuq_core.errors import InputError
from iuq_pipeline.cli.options import Settings, StudyFile, overrides_of


def design(
    study: StudyFile,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="[default: the file that `elsewhere` names]")
    ] = None,
    simulator: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which simulator, if there are several.")
    ] = None,
    rival: Annotated[str, typer.Option(metavar="NAME", help="Whose simulator, if the study has rivals.")] = "",
    status: Annotated[bool, typer.Option("--status", help="Write how each run ended, with its error.")] = False,
    settings: Settings = None,
) -> None:
    """Write the inputs of the simulator's runs to a table, to make the runs elsewhere."""
    from iuq_pipeline.campaign import open_campaign
    from iuq_pipeline.campaign.design_table import write_design, write_status
    from iuq_pipeline.home import iuq_home
    from iuq_pipeline.study.calibration import CalibrationStudy
    from iuq_pipeline.study.load import load_study
    from iuq_pipeline.study.rival_study import RivalStudy
    from iuq_pipeline.wording import counted, offer

    loaded = load_study(study, overrides_of(settings))
    if isinstance(loaded, RivalStudy):
        if rival not in loaded.calibrations:
            raise InputError(f"Name one of the study's rivals with --rival. {offer(rival, loaded.calibrations)}")
        loaded = loaded.calibrations[rival]
    elif rival:
        raise InputError(f"{study} has no rivals, so leave out --rival.")
    if not isinstance(loaded, CalibrationStudy):
        raise InputError(f"{study} is an assessment, which has no simulator.")
    known = loaded.all_simulators
    name = simulator or (next(iter(known)) if len(known) == 1 else "")
    if name not in known:
        raise InputError(f"Name one of the study's simulators with --simulator. {offer(name, known)}")
    table = known[name].elsewhere
    path = out or (Path("status.csv") if status else known[name].path(table) if table else Path("design.csv"))
    if path.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV, so its name must end in .csv, and it is {path}.")
    if status:
        with open_campaign(loaded, name, iuq_home()) as campaign:
            runs = write_status(loaded, campaign, path)
    else:
        runs = write_design(loaded, name, path)
    print(f"Wrote {counted(runs, 'run')} to {path}.")
