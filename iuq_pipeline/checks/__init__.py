"""The diagnostics of a calibration, each in an engineer's words and with advice."""
