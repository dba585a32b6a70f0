"""The code of submodels.toml."""

AREA = 12.0  # m^2


def margin(parts):
    """The capacity in kN less the load from a pressure in kPa. Each part is an array with a value a case."""
    return parts["capacity"] - AREA * parts["pressure"]
