"""A calibration's result tables, in the user's units and names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from iuq_core.arrays import Floats
from iuq_core.inputs import Box
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.propagation_bounds.bands import Band
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.rivals.combination import Spread

_EDGES = ("lower", "upper", "curve_lower", "curve_upper", "minimum", "maximum")


def epistemic_points(found: Plausibility, box: Box) -> pd.DataFrame:
    return pd.DataFrame(
        {"point": np.arange(len(found.points)), "plausibility": found.plausibility, **_columns(found.points, box)}
    )


def retrieved_inputs(found: Retrievals, box: Box) -> pd.DataFrame:
    points, specimens, _ = found.inputs.shape
    return pd.DataFrame(
        {
            "point": np.repeat(np.arange(points), specimens),
            "experiment": [found.experiments[each] for each in found.experiment_of] * points,
            "specimen": list(found.specimens) * points,
            "misfit": found.misfit.ravel(),
            **_columns(np.vstack(list(found.inputs)), box),
        }
    )


def aleatory_samples(samples: Floats, box: Box) -> pd.DataFrame:
    points, count, _ = samples.shape
    return pd.DataFrame({"point": np.repeat(np.arange(points), count), **_columns(np.vstack(list(samples)), box)})


def bounds_table(bands: Sequence[Band]) -> pd.DataFrame:
    return along_time(bands, _EDGES)


def along_time(channels: Sequence[Band | Spread], columns: Sequence[str]) -> pd.DataFrame:
    """A row for each channel and time, with the channels' attributes of these names."""
    parts = (
        pd.DataFrame(
            {"experiment": each.experiment, "channel": each.channel, "time": each.times}
            | {column: getattr(each, column) for column in columns}
        )
        for each in channels
    )
    return pd.concat(parts, ignore_index=True)


def _columns(unit: Floats, box: Box) -> dict[str, Floats]:
    return dict(zip(box.names, box.from_unit(unit).T, strict=True))
