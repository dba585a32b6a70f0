"""What follows from a calibration: its report's decisions, and prediction, validation and export of a saved result."""
