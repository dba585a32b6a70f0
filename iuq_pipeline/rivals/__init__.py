"""A calibration with rival simulators: its graph, and the results over all the rivals that remain credible."""
