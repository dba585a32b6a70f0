"""The steps of a calibration, a module an asset: load, call the core, tell what happened."""
