"""Write a step's result to a folder and read it back, without pickle.

The structure goes to `value.json`, arrays to `arrays.safetensors` and each table to a Parquet file. A value may nest
frozen dataclasses of the iuq packages, arrays, tables, scalars, text, bytes, None, tuples, lists and dicts.
"""

import dataclasses
import importlib
import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from iuq_core.errors import InputError

FORMAT_VERSION = 1

_PACKAGES = ("iuq_core", "iuq_pipeline")
_STRUCTURE = "value.json"
_ARRAYS = "arrays.safetensors"


def save(value: Any, folder: Path) -> None:
    """Write `value` into `folder`. The caller makes that atomic, by renaming the folder into place."""
    folder.mkdir(parents=True, exist_ok=True)
    writer = _Writer(folder)
    structure = {"format_version": FORMAT_VERSION, "value": writer.encode(value)}
    if writer.arrays:
        safetensors.numpy.save_file(writer.arrays, folder / _ARRAYS)
    (folder / _STRUCTURE).write_text(json.dumps(structure, allow_nan=False), encoding="utf-8")
    if writer.arrays:
        # safetensors makes its file private to the owner, whatever the umask.
        (folder / _ARRAYS).chmod((folder / _STRUCTURE).stat().st_mode)


def load(folder: Path) -> Any:
    """The value that `save` wrote into `folder`. Arrays come back in C order."""
    structure = json.loads((folder / _STRUCTURE).read_bytes())
    if structure["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format {structure['format_version']}, and this iuq reads format {FORMAT_VERSION}. "
            "Upgrade iuq."
        )
    return _Reader(folder).decode(structure["value"])


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in _PACKAGES


def _required_fields(kind: Any) -> set[str]:
    return {field.name for field in dataclasses.fields(kind) if field.default is dataclasses.MISSING}


def _is_native(dtype: np.dtype[Any]) -> bool:
    """Whether safetensors has this type. Others are kept as their bytes."""
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isnative


class _Writer:
    """Turns a value into JSON, in which all that JSON lacks is an object with a `type`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arrays: dict[str, np.ndarray] = {}
        self.tables = 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"type": "float", "text": str(value)}
        if kind is list:
            return [self.encode(item) for item in value]
        if kind is tuple:
            return {"type": "tuple", "items": [self.encode(item) for item in value]}
        if kind is dict:
            return {"type": "dict", "items": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if kind is bytes:
            return {"type": "bytes", **self._array(np.frombuffer(value, np.uint8))}
        if kind is np.ndarray and not value.dtype.hasobject:
            return {"type": "array", **self._array(value)}
        if isinstance(value, np.generic):
            return {"type": "scalar", **self._array(np.asarray(value))}
        if dataclasses.is_dataclass(kind) and _is_ours(kind.__module__):
            fields = {field.name: self.encode(getattr(value, field.name)) for field in dataclasses.fields(kind)}
            return {"type": "dataclass", "module": kind.__module__, "name": kind.__name__, "fields": fields}
        if "pandas" in sys.modules and kind is sys.modules["pandas"].DataFrame:
            self.tables += 1
            value.to_parquet(self.folder / f"table_{self.tables}.parquet")
            return {"type": "table", "number": self.tables}
        raise TypeError(f"a {kind.__module__}.{kind.__qualname__} cannot be stored")

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        name = str(len(self.arrays))
        ordered = np.ascontiguousarray(array)  # safetensors scrambles any other order
        self.arrays[name] = ordered if _is_native(array.dtype) else ordered.reshape(-1).view(np.uint8)
        return {"name": name, "dtype": array.dtype.str, "shape": array.shape}


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arrays = safetensors.numpy.load_file(folder / _ARRAYS) if (folder / _ARRAYS).exists() else {}

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "float":
                return float(node["text"])
            case "tuple":
                return tuple(self.decode(item) for item in node["items"])
            case "dict":
                return {self.decode(key): self.decode(item) for key, item in node["items"]}
            case "bytes":
                return self._array(node).tobytes()
            case "array":
                return self._array(node)
            case "scalar":
                return self._array(node)[()]
            case "dataclass":
                return self._dataclass(node)
            case "table":
                import pandas as pd

                return pd.read_parquet(self.folder / f"table_{node['number']:d}.parquet")
        raise InputError(f"{self.folder / _STRUCTURE} holds an unknown type `{node['type']}`. Run the study again.")

    def _array(self, node: dict[str, Any]) -> np.ndarray:
        return self.arrays[node["name"]].view(node["dtype"]).reshape(node["shape"])

    def _dataclass(self, node: dict[str, Any]) -> Any:
        """Set the fields as they were, without running `__init__` on them a second time.

        A field that the class has gained since takes its default, so give one to each new field of a saved model.
        """
        try:
            kind = getattr(importlib.import_module(node["module"]), node["name"]) if _is_ours(node["module"]) else None
        except (ImportError, AttributeError):
            kind = None
        if not (
            isinstance(kind, type)
            and dataclasses.is_dataclass(kind)
            and _is_ours(kind.__module__)
            and _required_fields(kind) <= node["fields"].keys() <= {field.name for field in dataclasses.fields(kind)}
        ):
            raise InputError(
                f"{self.folder} holds a `{node['module']}.{node['name']}` that this iuq does not know. "
                "Run the study again."
            )
        value = object.__new__(kind)
        for name, item in node["fields"].items():
            object.__setattr__(value, name, self.decode(item))
        return value
