"""The fitted distribution for other tools."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from iuq_core.distribution import Distribution
from iuq_core.errors import InputError
from iuq_pipeline.decisions.saved import Saved
from iuq_pipeline.home import require_writable
from iuq_pipeline.limits import Limit
from iuq_pipeline.simulators.elsewhere import as_heading

VALUES = Limit(50_000_000, "exported values", "Ask for fewer samples, or for one point.")


def distribution_at(saved: Saved, point: int) -> Distribution:
    distributions = saved.model.fits.distributions
    if not 0 <= point < len(distributions):
        raise InputError(f"There is no epistemic point {point}. They are numbered from 0 to {len(distributions) - 1}.")
    return Distribution(saved.model.space.aleatory, distributions[point])


def samples_of(saved: Saved, count: int, point: int | None, seed: int) -> pd.DataFrame:
    """`count` rows for one point or for each: its number, drawn aleatory inputs, and its epistemic inputs."""
    model, parts = saved.model, []
    points = range(len(model.points)) if point is None else [point]
    if count < 1 or seed < 0:
        raise InputError("The number of samples must be at least 1, and the seed at least 0.")
    VALUES.enforce(count * len(points) * (1 + len(model.space.aleatory) + len(model.space.epistemic)), "The samples")
    for each in points:
        distribution = distribution_at(saved, each)
        drawn = dict(
            zip(distribution.names, distribution.rvs(count, np.random.default_rng([seed, each])).T, strict=True)
        )
        e = dict(zip(model.space.epistemic.names, model.space.epistemic.from_unit(model.points[each]), strict=True))
        parts.append(pd.DataFrame({"point": each, **drawn, **e}))
    return pd.concat(parts, ignore_index=True)


def write_samples(samples: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """CSV or Parquet, by the name's ending. The file appears whole or not at all."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"The name must end in .csv or .parquet, and it is {path}.")
    if path.is_dir() or (path.exists() and not overwrite):
        raise InputError(f"{path} exists. Choose another name" + ("." if path.is_dir() else ", or give --overwrite."))
    require_writable(path.absolute().parent, "Choose another.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".iuq-", dir=path.parent) as temporary:
        draft = Path(temporary) / path.name
        if path.suffix.lower() == ".csv":
            samples.rename(columns=as_heading).to_csv(draft, index=False)
        else:
            samples.to_parquet(draft, index=False)
        draft.replace(path)
