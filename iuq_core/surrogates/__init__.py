"""Step 2: fast stand-ins for the simulator."""
