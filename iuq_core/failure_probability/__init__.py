"""Bounds on the probability that a specimen violates a requirement."""
