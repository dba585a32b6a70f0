import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from iuq_core.errors import InputError
from iuq_pipeline.readers import read_dataset

T, Y = np.array([0.0, 1, 2]), np.array([[5.0, 9], [7, 4], [6, 8]])
MATRIX = np.column_stack([T, Y])
CURVES = {str(n + 1): {"y": list(zip(T, Y[:, n], strict=True))} for n in range(2)}
RECORDS = [{"t": T[:, None], "y": Y[:, [n]], "Dose": 4.0 + n} for n in range(2)]


def cells(entries):
    array = np.empty(len(entries), object)
    array[:] = entries
    return array


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)


def hdf5(path, tree):
    with h5py.File(path, "w") as file:
        file.update(tree)


def matlab_73(path, name, records):
    """A cell array of structs, laid out as `save -v7.3` does."""
    with h5py.File(path, "w", userblock_size=512) as file:
        references = []
        for number, record in enumerate(records):
            group = file.create_group(f"#refs#/{number}")
            group.attrs["MATLAB_class"] = np.bytes_("struct")
            for field, value in record.items():
                group.create_dataset(field, data=np.atleast_2d(value).T).attrs["MATLAB_class"] = np.bytes_("double")
            references.append([group.ref])
        file.create_dataset(name, data=references, dtype=h5py.ref_dtype).attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


FRAME = pd.DataFrame({"t": T, "1": Y[:, 0], "2": Y[:, 1]})
LONG = FRAME.melt("t", var_name="id", value_name="y")
STRUCTS = np.array([(T, Y[:, n]) for n in range(2)], dtype=[("t", object), ("y", object)])
WIDE, FIELDS = "files.y = {{ file = '{}' }}", "file = '{}'\nchannels = ['y']"

LAYOUTS = {
    "a.npy": (WIDE, lambda path: np.save(path, MATRIX)),
    "turned.npy": (WIDE + "\ntranspose = true", lambda path: np.save(path, MATRIX.T.astype(">f4"))),
    "no times.npy": (WIDE + "\ntime_step = 1", lambda path: np.save(path, Y.astype(int))),
    "records.npy": (FIELDS, lambda path: np.save(path, LONG.astype({"id": int}).to_records(index=False))),
    "a.npz": (FIELDS, lambda path: np.savez(path, t=T, y=Y)),
    "rows.npz": (WIDE, lambda path: np.savez(path, time=T, Y=Y.T, rate=100)),
    "own times.npz": (FIELDS, lambda path: np.savez(path, t=np.array([T, T]), y=Y.T)),
    "vectors.npz": (WIDE, lambda path: np.savez(path, rate=100, **{name: FRAME[name] for name in FRAME})),
    "a.parquet": (WIDE, FRAME.to_parquet),
    "indexed.parquet": (WIDE, FRAME.set_index("t").to_parquet),
    "filtered.parquet": (WIDE, FRAME.set_axis([3, 8, 9]).to_parquet),
    "long.parquet": (FIELDS, LONG.astype({"id": "category"}).to_parquet),
    "a.xlsx": (WIDE, lambda path: workbook(path, Notes=[["Made in spring"]], Data=[FRAME.columns, *MATRIX.tolist()])),
    "range.xlsx": (
        WIDE + "\nsheet = 'b'\nrange = 'B2:D'",
        lambda path: workbook(path, A=Y.tolist(), B=[[1], *([7, *row, 7] for row in MATRIX.tolist())]),
    ),
    "sheets.xlsx": (
        FIELDS + "\nsheet = '*'",
        lambda path: workbook(path, Notes=[["x"]], **{n: [["t", "y"], *own["y"]] for n, own in CURVES.items()}),
    ),
    "a.h5": (WIDE + "\nvariable = '/raw/curves'", lambda path: hdf5(path, {"raw/curves": MATRIX, "raw/other": Y})),
    "groups.h5": (FIELDS, lambda path: hdf5(path, {"1/t": T, "1/y": Y[:, 0], "2/t": T, "2/y": Y[:, 1]})),
    "one clock.h5": (FIELDS, lambda path: hdf5(path, {"t": T, "1/y": Y[:, 0], "2/y": Y[:, 1]})),
    "v4.mat": (WIDE, lambda path: savemat(path, {"v": MATRIX}, format="4")),
    "nested.mat": (WIDE + "\nvariable = 'lab.v'", lambda path: savemat(path, {"lab": {"v": MATRIX, "n": 2}, "x": Y})),
    "struct array.mat": (FIELDS, lambda path: savemat(path, {"s": STRUCTS}, do_compression=True)),
    "cells of matrices.mat": (WIDE, lambda path: savemat(path, {"c": cells([MATRIX[:, :2], MATRIX[:, ::2]])})),
    "numbered.mat": (
        "file = '{}'\ntime = 1\nchannels = {{ y = 2 }}",
        lambda path: savemat(path, {"c": cells([MATRIX[:, :2], MATRIX[:, ::2]])}),
    ),
    "D1.mat": (FIELDS + "\nvariable = 'D1_data'\ntime = 't'", lambda path: savemat(path, {"D1_data": cells(RECORDS)})),
    "D1 as wide.mat": (WIDE, lambda path: savemat(path, {"D1_data": cells(RECORDS)})),
    "D1 in 7.3.mat": (FIELDS, lambda path: matlab_73(path, "D1_data", RECORDS)),
    "channels in a matrix.mat": (
        "file = '{}'\nchannels = {{ y = 'out.2' }}",
        lambda path: savemat(path, {"c": cells([{"t": T, "out": np.column_stack([-T, y])} for y in Y.T])}),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_format_and_layout_gives_the_same_curves(read, folder, name):
    keys, write = LAYOUTS[name]
    write(folder / name)
    assert read(keys.format(name)) == CURVES


def test_records_may_differ_in_length_and_hold_their_conditions(study_with, folder):
    savemat(folder / "a.mat", {"c": cells([RECORDS[0], {"t": T[:2], "y": Y[:2, 1], "Dose": 5}])})
    with h5py.File(folder / "a.h5", "w") as file:
        for number, size in enumerate([3, 2]):
            file.update({f"s{number}/t": T[:size], f"s{number}/y": Y[:size, number]})
            file[f"s{number}"].attrs["Dose"] = 4.0 + number
    for name in ("a.mat", "a.h5"):
        [experiment] = read_dataset(study_with(FIELDS.format(name), tables="[conditions]\nDose = [3, 6]")).experiments
        assert experiment.channels["y"].values.tolist() == [5, 7, 6, 9, 4]
        assert experiment.conditions.tolist() == [[4], [5]]


@pytest.mark.parametrize("keys", [WIDE, FIELDS])
def test_the_empty_record_of_a_failed_test_is_left_out(read, folder, keys):
    savemat(folder / "a.mat", {"c": cells([*RECORDS, {"t": np.empty((0, 0)), "y": np.empty((0, 0))}])})
    assert read(keys.format("a.mat")) == CURVES


def linked(path):
    hdf5(path.with_name("other.h5"), {"m": MATRIX})
    hdf5(path, {"m": h5py.ExternalLink("other.h5", "m")})


FAULTS = {
    "pickle.npy": (WIDE, lambda path: np.save(path, cells([{}, {}])), "pickled objects are never loaded"),
    "cube.npy": (WIDE, lambda path: np.save(path, np.ones((2, 3, 4))), "an array of 2 x 3 x 4"),
    "complex.npy": (WIDE, lambda path: np.save(path, MATRIX * 1j), "neither real numbers nor text"),
    "square.npz": (FIELDS, lambda path: np.savez(path, t=T, y=MATRIX), "fits the times both ways"),
    "short.npz": (FIELDS, lambda path: np.savez(path, t=np.arange(5), y=Y), "does not fit the times"),
    "unnamed.npz": (WIDE, lambda path: np.savez(path, t=T, load=Y, slip=Y), "nothing named `y`"),
    "no clock.npz": (FIELDS, lambda path: np.savez(path, x=T, y=Y), "say with `time`"),
    "two.mat": (WIDE, lambda path: savemat(path, {"p": MATRIX, "q": Y}), "`variable`"),
    "wrong.mat": (WIDE + "\nvariable = 'D1_date'", lambda path: savemat(path, {"D1_data": Y}), "mean `D1_data`"),
    "uneven.mat": (FIELDS, lambda path: savemat(path, {"c": cells([{"t": T, "y": T[:2]}] * 2)}), "vector of 3 values"),
    "empty.mat": (WIDE, lambda path: savemat(path, {"c": cells([])}), "is empty"),
    "two.xlsx": (WIDE, lambda path: workbook(path, A=Y.tolist(), B=Y.tolist()), "Choose one with `sheet`"),
    "error.xlsx": (WIDE, lambda path: workbook(path, A=[["t", "a"], [0, 1], [1, "#REF!"]]), "row 3.*'#REF!'"),
    "linked.h5": (WIDE, linked, "kept in another file"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(read, folder, name):
    keys, write, message = FAULTS[name]
    write(folder / name)
    with pytest.raises(InputError, match=message):
        read(keys.format(name))


def test_a_small_file_that_declares_a_vast_array_is_refused_unread(read, folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("m", (10**6, 10**6), "f8", chunks=True)
    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        read(WIDE.format("a.h5"))
