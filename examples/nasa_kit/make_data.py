"""Write D1.mat and D2.mat again: the twin's real system, in the layout of the challenge's data."""

from pathlib import Path

import numpy as np
from scipy.io import savemat

from iuq_pipeline.demo import real_system

TIMES = real_system.TIMES[::10]

rng = np.random.default_rng(0)
for name, channels in zip(("D1", "D2"), real_system.EXPERIMENTS.values(), strict=True):
    measured = real_system.measure(rng, real_system.draw_specimens(rng, real_system.SPECIMENS), "cubic10", t=TIMES)
    cells = np.empty((1, real_system.SPECIMENS), dtype=object)
    for at in range(real_system.SPECIMENS):
        cells[0, at] = {"t": TIMES[:, None]} | {each: measured[each][at, :, None].round(4) for each in channels}
    savemat(Path(__file__).with_name(f"{name}.mat"), {f"{name}_data": cells}, do_compression=True)
