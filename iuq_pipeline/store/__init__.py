"""Results on disk, each under a key made from all that it depends on."""
