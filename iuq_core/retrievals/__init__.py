"""Step 4, first half: each specimen's aleatory inputs at each epistemic point."""
