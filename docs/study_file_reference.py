"""Write docs/study-file.md from the study file's schema: `python docs/study_file_reference.py`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from iuq_pipeline.study.load import KINDS
from iuq_pipeline.study.section import Section
from iuq_pipeline.study.simulator import KEYS_OF, SimulatorSettings

PAGE = Path(__file__).with_name("study-file.md")

OPENING = """\
<!-- Written by docs/study_file_reference.py. Edit the docstrings in iuq_pipeline/study/, then run that. -->

# The study file

Every key of both kinds of study, [a calibration](#a-calibration) and [an assessment](#an-assessment). The file is
TOML, and its paths are relative to it. An unknown key is an error. `iuq run STUDY.toml --set simulator.runs=500`
overrides a key for one run. For worked examples, see the pages on [data](data.md), [simulators](simulators.md),
[decisions](decisions.md), [rivals](rivals.md) and [assessments](assessment.md).

A table that occurs in several places is described once: `[aleatory.<name>]` stands for epistemic inputs and conditions
too. In `[[data]]` and `[design]`, a single name or path may stand in place of a list of them.
"""
TITLES = {"calibration": "A calibration", "assessment": "An assessment"}

_TYPES = {"string": "text", "number": "number", "integer": "integer", "boolean": "`true` or `false`"}
_PLURALS = {"text": "texts", "number": "numbers", "integer": "integers", "list": "lists", "table": "tables"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}

Headings = dict[type[Section], str]


def page() -> str:
    parts = [OPENING]
    for kind, study in KINDS.items():
        headings: Headings = {study: TITLES[kind]}
        _name_tables(study, "", headings)
        parts += [_section(table, headings, "##" if table is study else "###") for table in headings]
    return "\n".join(parts)


def _name_tables(table: type[Section], prefix: str, headings: Headings) -> None:
    """Give each table below this one the header that it has in a file, where it first occurs."""
    for key in _keys(table):
        for inner, holder in _tables_in(table.model_fields[key].annotation):
            path = prefix + key + ".<name>" * (holder is dict)
            if inner not in headings:
                headings[inner] = f"`[[{path}]]`" if holder in (list, tuple) else f"`[{path}]`"
                _name_tables(inner, f"{path}.", headings)


def _tables_in(annotation: Any, holder: Any = None) -> Iterator[tuple[type[Section], Any]]:
    origin = get_origin(annotation)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation, holder
    for each in get_args(annotation):
        yield from _tables_in(each, origin if origin in (dict, list, tuple) else holder)


def _keys(table: type[Section]) -> list[str]:
    """In the order of the source, but with optional keys that other tables share after the table's own."""
    fields = table.model_fields
    if table in KINDS.values():
        return list(fields)
    return sorted(fields, key=lambda key: key not in table.__annotations__ and not fields[key].is_required())


def _section(table: type[Section], headings: Headings, level: str) -> str:
    properties = table.model_json_schema()["properties"]
    links = {each.__name__: f"[table](#{_anchor(heading)})" for each, heading in headings.items()}
    lines = [f"{level} {headings[table]}", "", _one_line(table.__doc__), ""]
    lines += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    for key in _keys(table):
        field = table.model_fields[key]
        inner = next((each for each, _ in _tables_in(field.annotation)), None)
        meaning = _one_line(field.description or (inner and inner.__doc__))
        if not meaning:
            raise SystemExit(f"{table.__name__}.{key} needs a docstring.")
        if table is SimulatorSettings and (kinds := [f"`{kind}`" for kind, keys in KEYS_OF.items() if key in keys]):
            meaning += f" For {', '.join(kinds)}."
        default = "required" if field.is_required() else _default(field.default)
        lines.append(f"| `{key}` | {_value(properties[key], links)} | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def _value(schema: dict[str, Any], links: dict[str, str]) -> str:
    """A JSON schema in words."""
    if "$ref" in schema:
        return links.get(schema["$ref"].rpartition("/")[2], "any value")
    if "anyOf" in schema:
        return " or ".join(_value(each, links) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(map(_default, schema.get("enum") or [schema["const"]]))
    if "prefixItems" in schema:
        return f"list of {len(schema['prefixItems'])} {_plural(_value(schema['prefixItems'][0], links))}"
    if schema["type"] == "array":
        return f"list of {_plural(_value(schema['items'], links))}"
    if schema["type"] == "object":
        return f"by name: {_value(schema['additionalProperties'], links)}"
    bounds = ", ".join(f"{sign} {schema[key]:,.10g}" for key, sign in _BOUNDS.items() if key in schema)
    return f"{_TYPES[schema['type']]} {bounds}".strip()


def _plural(words: str) -> str:
    return re.sub(rf"\b({'|'.join(_PLURALS)})\b", lambda found: _PLURALS[found[1]], words)


def _default(value: Any) -> str:
    return f"`{json.dumps(value)}`" if isinstance(value, str | int | float | tuple) and value != () else ""


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
