"""Which inputs drive the scatter between specimens, and which the width of the bounds."""
