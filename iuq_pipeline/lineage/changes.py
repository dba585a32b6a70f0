"""What differs between two sets of inputs, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from iuq_pipeline.lineage.provenance import brief

_MOST_FILES = 5


def value_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """A line for each setting that differs, under its full dotted key."""
    old, new = dict(_flat(before)), dict(_flat(after))
    lines = []
    for key in old | new:
        if key not in old or key not in new or old[key] != new[key]:
            was, now = (brief(side[key], 60) if side.get(key) is not None else "unset" for side in (old, new))
            lines.append(f"{key}: {was} -> {now}" if was != now else f"{key} changed")
    if not lines and list(old) != list(new):
        lines.append("the order of " + next(a for a, b in zip(old, new, strict=True) if a != b) + " changed")
    return lines


def file_changes(before: Mapping[str, list[Any]], after: Mapping[str, list[Any]]) -> list[str]:
    """A line for each file that differs, given each source's `Snapshot.contents`."""
    lines = []
    for source in {**before, **after}:
        old, new = before.get(source, []), after.get(source, [])
        old_names, new_names = ({file["name"] for file in files} for files in (old, new))
        differing = [file["name"] for file in (*new, *old) if file not in old or file not in new]
        for name in dict.fromkeys(differing):
            verb = "was added" if name not in old_names else "changed" if name in new_names else "was removed"
            lines.append(f"{name} {verb}")
        if old != new and not differing:
            lines.append(f"the files of {source} changed places")
    lines = list(dict.fromkeys(lines))
    return (
        lines if len(lines) <= _MOST_FILES else [*lines[:_MOST_FILES], f"{len(lines) - _MOST_FILES} more files differ"]
    )


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {str(position): item for position, item in enumerate(value, start=1)}
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
