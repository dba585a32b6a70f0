"""Step 5: what the calibrated model still gets wrong, as a function of a specimen's inputs."""
