"""Rival simulators that were calibrated on the same specimens: their weights, and the bounds over them."""
