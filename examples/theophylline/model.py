"""One compartment with first-order absorption and elimination, after a single oral dose."""

import numpy as np


def simulate(x, t):
    """The serum concentration in mg/L at the times t, in hours. The bounds keep ka above ke."""
    ka, ke, clearance = (np.exp(x[name])[:, None] for name in ("ln_ka", "ln_ke", "ln_Cl"))
    height = x["Dose"][:, None] * ke * ka / (clearance * (ka - ke))
    return {"conc": height * (np.exp(-ke * t) - np.exp(-ka * t))}
