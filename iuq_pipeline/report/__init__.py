"""Reports: `page` is the shell that every kind of study fills."""
