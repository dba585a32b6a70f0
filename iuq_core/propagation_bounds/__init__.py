"""Step 6: bounds on what a new specimen would measure."""
