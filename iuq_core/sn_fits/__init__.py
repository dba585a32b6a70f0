"""Step 4, second half: the distribution of the aleatory inputs."""
