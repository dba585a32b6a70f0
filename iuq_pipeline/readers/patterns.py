"""The files that a path or a pattern stands for, and the names that they give their specimens."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from iuq_pipeline.study.data import DataSettings


def is_pattern(path: Path) -> bool:
    return bool(_split(path)[1])


def matching(data: "DataSettings", names: Sequence[str]) -> list[Path]:
    """The files behind paths and patterns. A pattern ignores letter case, hidden files and the table of conditions."""
    skipped = data.conditions_file and data.path(data.conditions_file.file)
    found: list[Path] = []
    for path in map(data.path, names):
        folder, pattern = _split(path)
        if not pattern:
            found.append(path)
            continue
        found += sorted(
            each
            for each in folder.glob(_in_any_case(pattern))
            if not any(part.startswith((".", "~$")) for part in each.relative_to(folder).parts)
            if each.is_file() and each != skipped
        )
    return list(dict.fromkeys(found))


def files_of(data: "DataSettings") -> list[Path]:
    """Every file that an experiment reads."""
    return matching(data, _names(data)) + ([data.path(data.conditions_file.file)] if data.conditions_file else [])


def folders_of(data: "DataSettings") -> list[Path]:
    """The folders in which an experiment's patterns start."""
    return [folder for folder, pattern in map(_split, map(data.path, _names(data))) if pattern]


def short_names(paths: Sequence[Path]) -> list[str]:
    """For each file its stem, or as much more of its path as tells the files apart."""
    depth = max(len(path.parts) for path in paths)
    for kept in range(1, depth + 1):
        names = ["/".join(path.with_suffix("").parts[-kept:]) for path in paths]
        if len(set(names)) == len(names):
            return names
    return [path.name for path in paths] if len({path.name for path in paths}) == len(paths) else list(map(str, paths))


def wildcard_text(path: Path, patterns: Sequence[Path]) -> str:
    """What the wildcards of its pattern stand for in a path: `7` for `y_7.csv` under `y_*.csv`."""
    for folder, pattern in map(_split, patterns):
        parts = re.split(r"(?:\*\*/|[*?]|\[[^]]+\])+", pattern)
        if pattern and path.is_relative_to(folder):
            found = re.fullmatch("(.*?)".join(map(re.escape, parts)), path.relative_to(folder).as_posix(), re.I)
            if found:
                return " ".join(filter(None, found.groups()))
    return ""


def _names(data: "DataSettings") -> list[str]:
    return [*data.file, *(name for channel in data.channel_names if data.files for name in data.files[channel].file)]


def _split(path: Path) -> tuple[Path, str]:
    """The folder that exists and the pattern below it, which is empty for a plain path."""
    try:
        folder = next(each for each in (path, *path.parents) if each.exists())
    except (OSError, StopIteration):
        return path, ""
    rest = path.relative_to(folder).as_posix()
    return folder, re.sub(r"(?<=[^/])\*{2,}|\*{2,}(?!/)", "*", rest) if re.search(r"[*?]|\[.+\]", rest) else ""


def _in_any_case(pattern: str) -> str:
    return re.sub(r"\[[^]]+\]|([A-Za-z])", lambda m: f"[{m[1]}{m[1].swapcase()}]" if m[1] else m[0], pattern)
