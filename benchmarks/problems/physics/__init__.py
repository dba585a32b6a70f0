"""A module a problem, each needing NumPy alone so that it can be copied into a study.

`simulate(x, t)` is the simulator. With a third argument from `MODEL_ERRORS` it is a real system that the simulator
gets wrong by a few percent.
"""
