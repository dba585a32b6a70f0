"""What the words in a heading mean, and when two spellings are one name."""

import re
import unicodedata
from collections.abc import Iterable

_SYMBOL = (
    r"([pnuµμmckMG]?(s|m|g|K|A|V|W|J|N|Pa|Hz|L|l|mol|M|Ah|Wh|Nm|bar|[oO]hm|Ω|rad|strain)|°[CF]?|deg ?[CF]?|[CFhd%-]"
    r"|secs?|seconds?|mins?|minutes?|hrs?|hours?|days?|years?|in|ft|lbf?|[pk]si|rpm|ppm|dB|cycles|counts|a\.u\.)"
    r"\^?-?[1-4²³]?"
)
_UNIT = re.compile(rf"(1/)?{_SYMBOL}([ */·.]{_SYMBOL})*")
_BRACKETS = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_SAME_UNIT = {"sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h", "day": "d", "°c": "c", "degc": "c"}
_TIME = re.compile(r"(elapsed[ _])?time([\W_].*|\d+)?|zeit|temps|tiempo")
_SPECIMEN = re.compile(r"(specimen|subject|test|run)[ _.]?(id|name|no\.?|number)|specimens?|subject|id")
_STATISTIC = re.compile(
    r"((grand|sub) ?)?totals?|sum|mean|average|avg|median|sd|std|st\.? ?dev|std\.? ?dev|standard deviation|variance"
)


def tidy(name: str) -> str:
    """A name without the differences that cannot be seen: spacing, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\0", "").split())


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def split_unit(name: str) -> tuple[str, str]:
    """`Time (s)` as `Time` and `s`."""
    found = _BRACKETS.fullmatch(name)
    return (found[1], found[2]) if found else (name, "")


def is_unit(cell: str) -> bool:
    bare, bracketed = split_unit(cell)
    return bool(_UNIT.fullmatch(cell) or (bracketed and not bare))


def plain_unit(cell: str) -> str:
    """A unit in the spelling by which units are compared, or nothing for a cell that gives none."""
    unit = fold(cell).strip("[]() -").replace("^", "").replace(" ", "").replace("\u03bc", "u")
    return _SAME_UNIT.get(unit) or _SAME_UNIT.get(unit.removesuffix("s")) or {"mins": "min"}.get(unit, unit)


def stem(name: str) -> str:
    """The words of a name, without its numbers and its unit."""
    return " ".join(re.findall(r"[^\W\d_]+", split_unit(re.sub(r"\.\d+$", "", fold(name)))[0]))


def is_row_number(name: str) -> bool:
    """Whether a name is one that pandas, R or a person gives to a column that numbers the rows."""
    return bool(re.fullmatch(r"|index|row ?(names|number)?|n[or]\.?|#|unnamed: 0", fold(name)))


def is_time(name: str) -> bool:
    """Whether a name says in a word that its column is the time."""
    return bool(_TIME.fullmatch(fold(name)))


def may_be_time(name: str) -> bool:
    return is_time(name) or split_unit(name)[0] == "t"


def is_specimen(name: str) -> bool:
    """Whether a name says that its column tells the specimens apart."""
    return bool(_SPECIMEN.fullmatch(fold(name)))


def is_statistic(name: str) -> bool:
    """Whether a name is that of a total or an average, which is no measurement."""
    return bool(_STATISTIC.fullmatch(split_unit(fold(name))[0].rstrip(":.")))


def statistics_among(names: Iterable[str]) -> set[str]:
    """The names of totals, averages and spreads. `SD` and `Max` count only beside one: alone they may be people."""
    plain = {name: split_unit(fold(name))[0].rstrip(":.") for name in names}
    found = {name for name in plain if is_statistic(name) and plain[name] != "sd"}
    beside = ("sd", "se", "sem", "cv", "min", "max", "minimum", "maximum", "count")
    return found and found | {name for name in plain if plain[name] in beside}
