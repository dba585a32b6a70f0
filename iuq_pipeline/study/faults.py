"""Validation errors, put in the study file's own terms."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from iuq_pipeline.study.data import Conversion
from iuq_pipeline.wording import offer

Location = tuple[int | str, ...]

MOST_FAULTS = 8

EXPECTED = {
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "model_attributes_type": "must be a table",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "string_type": "must be text in quotes",
    "path_type": "must be a path in quotes",
    "float_type": "must be a number",
    "float_parsing": "must be a number",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
}


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """A sentence for each faulty key. A misspelt key is not also reported as missing."""
    faults = error.errors(include_url=False)
    unknown = [fault["loc"] for fault in faults if fault["type"] == "extra_forbidden"]
    sentences: dict[str, str] = {}
    for fault in sorted(faults, key=_relevance):
        location = fault["loc"]
        if fault["type"] == "missing" and get_close_matches(
            str(location[-1]), [str(each[-1]).casefold() for each in unknown if each[:-1] == location[:-1]]
        ):
            continue
        key = _dotted(location)
        is_choice = any(_is_branch(part) for part in location)
        if not (is_choice and any(other.startswith(key) for other in sentences)):
            sentences.setdefault(key, _sentence(fault, key, model))
    lines = list(sentences.values())
    if len(lines) == 1:
        return lines[0]
    return "\n  ".join([f"{len(lines)} faults.", *lines[:MOST_FAULTS]])


def _relevance(fault: Mapping[str, Any]) -> tuple[bool, bool]:
    """Of a value that fits none of several forms, the form that it came nearest to says the most."""
    return fault["type"] != "extra_forbidden", fault["type"].endswith("_type")


def _is_branch(part: int | str) -> bool:
    """Whether this part of a location is pydantic's label for one of several forms, and no key of the user's."""
    labels = ("str", "int", "float", "bool", "constrained-str", "constrained-int", "constrained-float")
    return isinstance(part, str) and (part in labels or part.endswith(("]", "Settings")))


def user_keys(location: Location) -> Location:
    """The keys and positions of a location, as they stand in the file."""
    return tuple(part for part in location if not _is_branch(part))


def _dotted(location: Location) -> str:
    """Lists count from 1, as people count the tables of a file."""
    parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in user_keys(location)]
    return "".join(parts).removeprefix(".")


def _sentence(fault: Mapping[str, Any], key: str, model: type[BaseModel]) -> str:
    kind, given, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        return f"unknown key `{key}`. {_suggestion(fault['loc'], model)}"
    if context.get("class_name") == "InputSettings" or (kind == "missing" and "bounds" in fault["loc"][:-1]):
        return f"`{_dotted(fault['loc'][:2])}` needs two bounds, as in [0.5, 2.0], and is {repr(given)[:80]}."
    if kind == "missing":
        return f"`{key}` is missing."
    if kind in ("value_error", "assertion_error"):
        return f"{f'`{key}`: ' if key else ''}{str(context['error']).rstrip('.')}{'' if '?' in fault['msg'] else '.'}"
    if kind == "list_type" and isinstance(given, Mapping) and len(fault["loc"]) == 1:
        return f"write [[{key}]], with two brackets, in place of [{key}]."
    if kind == "string_pattern_mismatch" and key == "name":
        return f"`name` may hold only letters, digits and underscores, and is {given!r}."
    if kind in ("too_short", "too_long"):
        wanted = f"at least {context['min_length']}" if kind == "too_short" else f"at most {context['max_length']}"
        return f"`{key}` has {context['actual_length']} entries and needs {wanted}."
    rule = EXPECTED.get(kind) or fault["msg"].replace("Input should", "must").replace("String should", "must")
    return f"`{key}` {rule}, and is {repr(given)[:80]}."


def _suggestion(location: Location, model: type[BaseModel]) -> str:
    """The nearest key of the same table, or the table in which the key does belong."""
    wrong = str(location[-1])
    table = tuple(part for part in location[:-1] if isinstance(part, str) and not _is_branch(part))
    tables = list(_tables(model))
    here = [key for place, keys in tables if _is_at(place, table) for key in keys]
    homes = [place for place, keys in tables if wrong in keys]
    homes.sort(key=lambda place: (place[:1] != table[:1], len(place)))
    if homes and not get_close_matches(wrong, here, cutoff=0.8):
        home = f"under `{'.'.join(homes[0])}`" if homes[0] else "at the top of the file, above the first table"
        if homes[0][:1] == ("data",) and "<name>" in homes[0] and wrong in Conversion.model_fields:
            return f"It belongs to a channel, as in channels.y = {{ {wrong} = ... }}, or beside `file` in files.y."
        return f"It belongs {home}."
    return offer(wrong, here)


def _is_at(place: tuple[str, ...], table: tuple[str, ...]) -> bool:
    return len(place) == len(table) and all(own in ("<name>", part) for own, part in zip(place, table, strict=True))


def _tables(annotation: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Every table that a type can hold, with its place and its keys. `<name>` stands for a key that the user picks."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
        yield place, list(fields)
        for name, field in fields.items():
            yield from _tables(field.annotation, (*place, name))
    else:
        by_name = getattr(annotation, "__origin__", None) in (dict, Mapping)
        for inner in get_args(annotation):
            yield from _tables(inner, (*place, "<name>") if by_name else place)
