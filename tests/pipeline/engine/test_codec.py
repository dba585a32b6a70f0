import json
import math

import numpy as np
import pandas as pd
import pytest

from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_pipeline.step import Step
from iuq_pipeline.store import codec


def round_trip(value, folder):
    codec.save(value, folder)
    return codec.load(folder)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8", ">f8", "c16", "longdouble", "U3"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5,), (2, 3, 4)])
def test_arrays_keep_type_shape_and_values_in_any_order(tmp_path, dtype, shape):
    array = np.arange(math.prod(shape)).reshape(shape).astype(dtype).T
    back = round_trip(array, tmp_path)
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable


def test_plain_values_keep_their_types(tmp_path):
    value = {
        "type": (1, 1.0, True, None, "é\ud800", b"\x00\xff", b"", [(), [], {}]),
        "odd": [math.inf, -math.inf, math.nan, -0.0, 0.1 + 0.2, 2**80],
        "numpy": (np.float32(0.1), np.float64("nan"), np.int16(3), np.bool_(True)),
        "check": Check("fit", False, "<b>"),
    }
    assert repr(round_trip(value, tmp_path)) == repr(value)


def test_tables_come_back_equal(tmp_path):
    table = pd.DataFrame({"specimen": ["=1+1", "b"], "misfit": [np.nan, 2.0], "point": [0, 1]})
    first, second = round_trip([table, table.iloc[1:]], tmp_path)
    pd.testing.assert_frame_equal(first, table)
    pd.testing.assert_frame_equal(second, table.iloc[1:])


@pytest.mark.parametrize("value", [object(), {1, 2}, np.array([None]), np.ma.array([1.0])])
def test_what_would_not_come_back_is_refused(tmp_path, value):
    with pytest.raises(TypeError, match="cannot be stored"):
        codec.save(value, tmp_path)


@pytest.mark.parametrize(
    "change", [{"module": "subprocess", "name": "Popen"}, {"name": "dataclass"}, {"name": "Gone"}, {"fields": {}}]
)
def test_only_our_own_dataclasses_are_rebuilt(tmp_path, change):
    codec.save(Check("fit", True, ""), tmp_path)
    structure = json.loads((tmp_path / "value.json").read_text())
    structure["value"] |= change
    (tmp_path / "value.json").write_text(json.dumps(structure))
    with pytest.raises(InputError, match="does not know"):
        codec.load(tmp_path)


def test_a_field_that_a_class_has_gained_takes_its_default(tmp_path):
    codec.save(Step("fit", "The fit.", "module", checks=("converged",)), tmp_path)
    structure = json.loads((tmp_path / "value.json").read_text())
    del structure["value"]["fields"]["checks"]
    (tmp_path / "value.json").write_text(json.dumps(structure))
    assert codec.load(tmp_path) == Step("fit", "The fit.", "module")


def test_another_format_is_refused(tmp_path):
    (tmp_path / "value.json").write_text('{"format_version": 99, "value": 1}')
    with pytest.raises(InputError, match="format 99"):
        codec.load(tmp_path)
