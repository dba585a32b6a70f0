"""Testing a calibrated model on specimens that it has not seen."""
