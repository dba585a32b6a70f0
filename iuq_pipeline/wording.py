"""Phrases that messages about the user's names share."""

from collections.abc import Iterable
from difflib import get_close_matches


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a sentence, cutting a long list short."""
    quoted = [f"`{str(name)[:60]}`" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest or "none"


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in `1 specimen` and `5,001 samples`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def offer(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the choice nearest to a wrong name, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    for nearest in get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[nearest]}`?"
    return f"The choices are: {listed(by_folded.values(), 30)}."
