"""Write `stress.csv`: thirty made-up seals that follow the stretched exponential."""

from pathlib import Path

import numpy as np
from stretched import simulate

rng, seals, times = np.random.default_rng(0), 30, np.linspace(0, 100, 101)
inputs = {
    "peak": rng.normal(2.0, 0.15, seals),
    "relaxation_time": rng.lognormal(np.log(20), 0.25, seals),
    "plateau": np.full(seals, 0.3),
    "stretch": np.full(seals, 0.7),
}
stress = simulate(inputs, times)["stress"] + rng.normal(0, 0.006, (seals, len(times)))
header = ",".join(["hours", *(f"seal_{number:02}" for number in range(1, seals + 1))])
np.savetxt(
    Path(__file__).with_name("stress.csv"), np.column_stack([times, stress.T]), "%.4g", ",", header=header, comments=""
)
