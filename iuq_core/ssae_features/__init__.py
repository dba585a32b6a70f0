"""Step 1: curves reduced to a few features."""
