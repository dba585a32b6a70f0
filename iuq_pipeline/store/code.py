"""A digest of the code that can affect a step, so that no edit or upgrade is served a stale result.

The code is read, never imported. From the step's module it follows every import, also those inside functions, and
every string that names a module. A string that ends in a dot, as in `f"iuq_core.{name}"`, stands for the whole
package. A package brings its templates and other data files with it.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

NUMERICAL_PACKAGES = ("numpy", "scipy", "torch", "pandas", "pygad")

_BEHIND_EVERY_STEP = ("iuq_pipeline.study.", "iuq_pipeline.store.codec")
_MODULE_NAME = re.compile(r"iuq_(core|pipeline)(\.\w+)*\.?")


@cache
def code_digest(module: str) -> str:
    """Cached, since a process keeps running the code that it first imported."""
    digest = hashlib.sha256()
    for name in sorted(modules_behind(module)):
        digest.update(name.encode() + _own_digest(name))
    return digest.hexdigest()


@cache
def package_versions(*names: str) -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in names}


def modules_behind(module: str) -> set[str]:
    """The module, and all of iuq's modules that it can reach."""
    found: set[str] = set()
    waiting = [module, *_BEHIND_EVERY_STEP]
    while waiting:
        name = waiting.pop()
        if name.endswith("."):
            waiting += _members(name[:-1])
        elif name not in found and _file_of(name):
            found.add(name)
            waiting.append(name.rpartition(".")[0] or name)
            if name != "iuq_pipeline":  # which imports only the entry points
                waiting += _mentions(name)
    return found


@cache
def _file_of(module: str) -> Path | None:
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None or not spec.submodule_search_locations:
        return None
    stem = Path(next(iter(spec.submodule_search_locations)), *rest)
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


def _members(package: str) -> list[str]:
    file = _file_of(package)
    if file is None or file.name != "__init__.py":
        return [package]
    paths = (each.relative_to(file.parent).with_suffix("") for each in file.parent.rglob("*.py"))
    return [".".join((package, *path.parts)).removesuffix(".__init__") for path in paths]


@cache
def _mentions(module: str) -> list[str]:
    file = _file_of(module)
    assert file is not None
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    names = []
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.append(node.value.partition(":")[0])
    return [name for name in names if _MODULE_NAME.fullmatch(name)]


@cache
def _own_digest(module: str) -> bytes:
    file = _file_of(module)
    assert file is not None
    digest = hashlib.sha256()
    for each in [file, *(_data_files(file.parent) if file.name == "__init__.py" else ())]:
        digest.update(each.name.encode() + hashlib.sha256(each.read_bytes()).digest())
    return digest.digest()


def _data_files(folder: Path) -> Iterator[Path]:
    """All in a package's folder that is neither one of its modules nor a package of its own."""
    is_package = (folder / "__init__.py").exists()
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__pycache__")):
            continue
        if path.is_dir():
            if not (path / "__init__.py").exists():
                yield from _data_files(path)
        elif not (is_package and path.suffix == ".py"):
            yield path
