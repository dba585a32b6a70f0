"""Finds the user's own modules that a Python file imports, and the data that they read, without running any."""

import ast
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

_OURS = ("iuq_core", "iuq_pipeline")
_READS = re.compile(r"open|load\w*|read(_\w+)?|genfromtxt|fromfile|File")
_WRITES = re.compile(r"write_(text|bytes)|save\w*|to_(csv|parquet|excel|json|hdf)|tofile|dump|touch|FileHandler")
_STARTS = re.compile(r"os\.(system|popen)|subprocess\.\w+|Popen|check_(call|output)")
_WRITE_MODE = re.compile(r"[wax][bt]?\+?|r[bt]?\+b?")


@cache
def _library_folders() -> tuple[Path, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(Path(folder).resolve() for folder in folders)


def is_library(module: str, path: Path) -> bool:
    """Whether a module belongs to Python, to an installed package or to iuq, and so is not the user's to edit."""
    path = path.resolve()
    installed = "site-packages" in path.parts or any(path.is_relative_to(each) for each in _library_folders())
    return installed or module.partition(".")[0] in _OURS


def package_root(file: Path) -> Path:
    """The folder from which a file is imported: its own, or the one that holds its outermost package."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def module_files(module: str, folder: Path) -> list[Path]:
    """The files that importing a dotted name from a folder runs: its packages' and then its own."""
    found: list[Path] = []
    for part in module.split("."):
        candidates = [folder / part / "__init__.py", *(folder / (part + end) for end in (*EXTENSION_SUFFIXES, ".py"))]
        found += [file for file in candidates if file.is_file()][:1]
        folder = folder / part
        if not folder.is_dir():
            break
    return found


def with_local_imports(file: Path, folders: Sequence[Path] = ()) -> list[Path]:
    """A Python file and all that it imports, at any depth, from beside it, from `folders` or from the user's path."""
    on_path = [Path(entry) for entry in sys.path if entry and not is_library("", Path(entry))]
    search = [file.parent, package_root(file), *folders]
    found, waiting = {file}, [file]
    while waiting:
        source = waiting.pop()
        tree = _parsed(source)
        search += [folder for folder in _folders_put_on_path(tree, source) if folder not in search]
        for module, level in _imports(tree):
            if level == 0 and module.partition(".")[0] in _OURS:
                continue
            near = source.parents[level - 1 : level] if level else search
            files = {each for folder in near for each in module_files(module, folder)}
            files = files or {each for folder in on_path if not level for each in module_files(module, folder)}
            waiting += files - found
            found |= files
    return [file, *sorted(found - {file})]


def data_read_by(file: Path, folder: Path) -> list[Path]:
    """The files, beside a module or in `folder`, whose names stand in its source, if it reads files and writes none.

    What a module that also writes or starts programs may name is as likely a log or an output, and must not define
    the simulator. `FileWatch` tells those apart.
    """
    tree = _parsed(file)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    names = [ast.unparse(call.func).rpartition(".")[2] for call in calls]
    opens = [call for call, name in zip(calls, names, strict=True) if name in ("open", "File")]
    writes = any(map(_WRITES.fullmatch, names)) or any(_WRITE_MODE.fullmatch(w) for c in opens for w in _words(c))
    starts = any(_STARTS.fullmatch(ast.unparse(call.func)) for call in calls)
    if writes or starts or not any(map(_READS.fullmatch, names)):
        return []
    phrases = {tuple(_words(node)) for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.BinOp | ast.Call)}
    paths = {base.joinpath(*words) for base in (file.parent, folder) for words in phrases if words}
    return sorted(path for path in paths if os.path.isfile(path) and not is_library("", path))  # noqa: PTH113


def _words(node: ast.AST) -> list[str]:
    """The texts that stand in an expression, from left to right."""
    constants = sorted(
        (n for n in ast.walk(node) if isinstance(n, ast.Constant)), key=lambda n: (n.lineno, n.col_offset)
    )
    return [each.value for each in constants if isinstance(each.value, str)]


def _parsed(file: Path) -> ast.AST:
    """A file that does not parse imports nothing; loading it will say what is wrong."""
    try:
        return ast.parse(file.read_bytes() if file.suffix == ".py" else b"")
    except (SyntaxError, ValueError):
        return ast.parse("")


def _imports(tree: ast.AST) -> Iterator[tuple[str, int]]:
    """Each dotted name that may be a module, with the number of dots before it."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from ((each.name, 0) for each in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from ((f"{module}.{each.name}" if module else each.name, level) for each in names)
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield name, 0


def _folders_put_on_path(tree: ast.AST, file: Path) -> list[Path]:
    """The folders that a file's `sys.path.insert` or `append` may mean. One too many does no harm."""
    folders = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("sys.path.insert", "sys.path.append"):
            folders += [parent.joinpath(*_words(node)).resolve() for parent in file.parents[:3]]
    return [folder for folder in folders if folder.is_dir()]
