"""More runs where the data point, and a last check against the real simulator."""
