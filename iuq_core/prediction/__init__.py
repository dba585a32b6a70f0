"""Carrying a calibrated model to other conditions, channels and simulators."""
