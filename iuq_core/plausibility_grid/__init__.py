"""Step 3: which epistemic points the data leave plausible, and the box around them."""
