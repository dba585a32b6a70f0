"""NumPy, HDF5 and MATLAB files, as trees of named arrays."""

import warnings
import zipfile
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from iuq_core.errors import InputError
from iuq_pipeline.limits import CELLS, FILE_BYTES
from iuq_pipeline.readers.text import opened_as
from iuq_pipeline.wording import offer

NUMPY, HDF5, MATLAB = (".npy", ".npz"), (".h5", ".hdf5", ".hdf", ".he5"), (".mat",)


def holds_arrays(path: Path) -> bool:
    return path.suffix.lower() in NUMPY + HDF5 + MATLAB


def read_variable(path: Path, variable: str | None) -> tuple[Any, str]:
    """A variable of a file, and how messages name it.

    A struct or a group comes as a dict, and a cell array as a list. `variable` is a path of names, or of positions
    from 1, joined by `.` or `/`. A container with a single entry stands for that entry.
    """
    suffix = path.suffix.lower()
    if suffix in HDF5:
        import h5py

        with opened_as("HDF5", path), h5py.File(path, "r", locking=False) as file:
            node = _from_hdf5(_select(file, variable, path), path, [0])
    else:
        node = _select(_read_numpy(path) if suffix in NUMPY else _read_matlab(path), variable, path)
    names = [variable] if variable else []
    while isinstance(node, dict) and len(node) == 1:
        [(name, node)] = node.items()
        names.append(name)
    return node, f"{path}, variable `{'.'.join(names)}`" if names else str(path)


def _select(node: Any, variable: str | None, path: Path) -> Any:
    parts = (variable or "").strip("/").split("/") if variable else []
    while parts:
        part = parts.pop(0)
        if isinstance(node, list):
            node = {str(position): each for position, each in enumerate(node, 1)}
        names = list(node.keys()) if hasattr(node, "keys") else []
        if part in names:
            node = node[part]
        elif "." in part:
            parts = part.split(".", 1) + parts
        else:
            raise InputError(f"{path} has no variable `{variable}`: `{part}` is not there. {offer(part, names)}")
    return node


def _read_numpy(path: Path) -> Any:
    with opened_as("NumPy arrays of numbers (pickled objects are never loaded)", path):
        if not zipfile.is_zipfile(path):
            return _from_array(np.load(path, allow_pickle=False))
        with np.load(path, allow_pickle=False) as archive:
            FILE_BYTES.enforce(sum(entry.file_size for entry in archive.zip.infolist()), f"{path}, unpacked")
            return {name: _from_array(archive[name]) for name in archive.files}


def _read_matlab(path: Path) -> dict[str, Any]:
    import h5py
    from pymatreader import read_mat
    from scipy.io import whosmat

    with opened_as("a MATLAB file", path), warnings.catch_warnings(action="ignore"):
        sizes: list[int] = []
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
        else:
            sizes = [prod(shape) for _, shape, kind in whosmat(path) if kind != "sparse"]
        CELLS.enforce(sum(sizes), str(path))
        return {name: value for name, value in read_mat(path).items() if not name.startswith(("__", "#"))}


def _from_hdf5(node: Any, path: Path, cells: list[int]) -> Any:
    """Load a group with its attributes. `cells` counts what has been loaded."""
    import h5py

    if node.file.filename != str(path) or (isinstance(node, h5py.Dataset) and (node.is_virtual or node.external)):
        raise InputError(
            f"{path}: `{node.name}` is kept in another file, whose changes would be missed. Name that file."
        )
    if isinstance(node, h5py.Dataset):
        cells[0] += node.size or 0
        CELLS.enforce(cells[0], str(path))
        return _from_array(np.asarray(node[()]))
    members = {
        name: _from_hdf5(item, path, cells)
        for name, item in node.items()
        if hasattr(item, "keys") or hasattr(item, "shape")
    }
    if len(members) == 1 or all(isinstance(member, dict) for member in members.values()):
        return members
    return {name: value for name, value in node.attrs.items() if isinstance(value, np.number)} | members


def _from_array(array: Any) -> Any:
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else array
