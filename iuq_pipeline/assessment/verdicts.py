"""How the steps word what went wrong."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from iuq_core.check import Check
from iuq_core.errors import InputError

_MOST_FAULTS = 4


def verdict(name: str, faults: Iterable[str], advice: str, otherwise: str) -> Check:
    """A check that passes, and says `otherwise`, if there are no faults."""
    found = list(faults)
    more = [f"There are {len(found) - _MOST_FAULTS} more such cases."] if len(found) > _MOST_FAULTS else []
    return Check(name, not found, " ".join([*found[:_MOST_FAULTS], *more, advice]) if found else otherwise)


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Name the model or the file in a refusal by the core, which knows neither."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
