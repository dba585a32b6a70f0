"""The mathematics of iuq: pure functions, arrays in, frozen results out."""
