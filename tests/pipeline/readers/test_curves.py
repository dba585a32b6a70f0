import io
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline import limits
from iuq_pipeline.readers import read_dataset
from iuq_pipeline.step import Context
from iuq_pipeline.steps import dataset as step
from iuq_pipeline.store import codec
from iuq_pipeline.study.load import load_study

KEYS = 'files = { y = "y.csv" }'


def one_curve(times):
    return {"y.csv": "time,a\n" + "".join(f"{time},{row}.5\n" for row, time in enumerate(times))}


@pytest.mark.parametrize(
    ("conversion", "keys", "curve"),
    [
        ("scale = 2, offset = 1", "", [(0, 9), (60, 5), (120, 3)]),
        ('relative = "ratio", scale = 100', "", [(0, 100), (60, 50), (120, 25)]),
        ('relative = "difference"', "", [(0, 0), (60, -2), (120, -3)]),
        ("", "time_scale = 0.5\ntime_offset = 10", [(10, 4), (40, 2), (70, 1)]),
        ('relative = "ratio"', "window = [60, 120]", [(60, 0.5), (120, 0.25)]),
    ],
)
def test_conversions(read, conversion, keys, curve):
    files = f'files.y = {{ file = "y.csv"{conversion and ", "}{conversion} }}'
    assert read(f"{files}\n{keys}", {"y.csv": "time,a\n120,1\n60,2\n0,4\n"}) == {"a": {"y": curve}}


def test_a_ratio_lets_units_differ_and_refuses_a_first_sample_of_zero(read):
    keys = 'files.y = { file = "y.csv", relative = "ratio" }'
    curves = read(keys, {"y.csv": "time,a,b\ns,mg,g\n0,4000,4\n1,2000,2\n"})
    assert curves["a"] == curves["b"]
    with pytest.raises(InputError, match="column `a`: the first sample is zero"):
        read(keys, {"y.csv": "time,a\n0,0\n1,2\n"})


@pytest.mark.parametrize("last", ["6.2832", "6.283186", repr(float(np.float32(2 * np.pi)))])
def test_a_time_that_rounding_put_past_the_grid_is_moved_onto_it(read, last):
    curves = read(KEYS, one_curve([-1e-17, last]), grid=f"{{ stop = {2 * np.pi}, points = 101 }}")
    assert [time for time, _ in curves["a"]["y"]] == [0, 2 * np.pi]


@pytest.mark.parametrize(
    ("grid", "times"),
    [
        ("{ stop = 5, points = 5001 }", [0, 5.001]),
        ("{ stop = 5, points = 3 }", [-0.1, 5]),
        ("{ start = 1e-9, stop = 1e3, points = 50, scale = 'log' }", [0, 1]),
        ("{ start = 1000, stop = 1001, points = 3 }", [1000, 1001.1]),
        ("{ stop = 5e-9, points = 11 }", [0, 6e-9]),
    ],
)
def test_nothing_is_extrapolated(read, grid, times):
    with pytest.raises(InputError, match=r"column `a`: the times run from .* outside the simulator's time grid"):
        read(KEYS, one_curve(times), grid=grid)


def test_an_empty_window_is_refused(read):
    with pytest.raises(InputError, match="no sample of `y` within `window`"):
        read(f"{KEYS}\nwindow = [7, 8]", one_curve([0, 1]))


@pytest.mark.parametrize("times", [[*range(30), *range(30)], [*range(30), *np.arange(29.5, 0, -1)]])
def test_an_axis_that_is_run_through_twice_is_refused(read, times):
    with pytest.raises(InputError, match="the times turn back"):
        read(KEYS, one_curve(times))


@pytest.mark.parametrize(
    "times",
    [
        np.arange(200) + np.random.default_rng(0).normal(0, 1, 200),
        np.random.default_rng(0).permutation(np.geomspace(1e-3, 100, 200)),
        [*range(30, 60), *range(30)],
        np.repeat(np.arange(20), 3),
    ],
    ids=["jitter", "shuffled", "blocks swapped", "replicates"],
)
def test_other_disorder_is_sorted(read, times):
    assert read(KEYS, one_curve(times))["a"]["y"] == sorted((time, row + 0.5) for row, time in enumerate(times))


def test_the_papers_method_needs_dense_curves_with_shared_times(read):
    top, grid = 'method = "paper"', "{ stop = 30, points = 301 }"
    dense = "time,a,b\n" + "".join(f"{time},1.5,2.5\n" for time in range(20))
    shifted = "time,a,time,b\n" + "".join(f"{time},1.5,{time + 0.5},2.5\n" for time in range(20))
    assert len(read(KEYS, {"y.csv": dense}, top=top, grid=grid)) == 2
    for text, fault in [
        (dense.replace("\n7,1.5", "\n7,"), "`a` has 19 samples where `b` has 20"),
        (shifted, "`b` has other times"),
        (dense[: dense.index("\n5,")], "only 5 samples"),
    ]:
        with pytest.raises(InputError, match=f'{fault}.*Use method = "robust"'):
            read(KEYS, {"y.csv": text}, top=top, grid=grid)


def test_a_file_past_the_limit_is_refused_unread(read, folder):
    with (folder / "y.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES.most + 1)
    with pytest.raises(InputError, match="past the limit of 1,000,000,000 bytes in a data file"):
        read(KEYS)


def test_too_many_columns_specimens_and_samples_are_refused(read, folder, monkeypatch):
    with pytest.raises(InputError, match="limit of 100,000 columns"):
        read(KEYS, {"y.csv": "1," * 100_001})
    rows = "".join(f"{number},0,1\n" for number in range(20_001))
    with pytest.raises(InputError, match="limit of 20,000 specimens"):
        read('file = "l.csv"\nspecimen = "id"\nchannels = ["y"]', {"l.csv": "id,t,y\n" + rows})
    np.save(folder / "y.npy", np.ones(1_000_001, np.int8))
    with pytest.raises(InputError, match="limit of 1,000,000 samples in a curve"):
        read('files = { y = "y.npy" }\ntime_step = 1e-6')
    monkeypatch.setattr("iuq_pipeline.readers.experiments.SAMPLES", replace(limits.SAMPLES, most=2))
    with pytest.raises(InputError, match="limit of 2 samples in a study"):
        read(KEYS, one_curve([0, 1, 2]))


def test_the_step_tells_what_it_read(study_with, folder):
    study = study_with(KEYS, {"y.csv": "Title\ntime,$a,b,Mean\ns,m,m,m\n0,1,2,1.5\n1,,4,4\n"})
    context = Context(study, folder, None)
    codec.save(step.compute(context), folder / "stored")
    result = codec.load(folder / "stored")
    assert step.describe(result) == [
        "Data `d`: 2 specimens (`$a`, `b`).",
        "  `y`: 1 to 2 samples each, at their own times from 0 to 1, with values from 1 to 4.",
        "y.csv: the table begins on line 2.",
        "y.csv: line 3 is taken as units (s, m).",
        "y.csv: the column `Mean` is left out, as it sums up the others.",
        "y.csv: a column a specimen, with the times in column `time`.",
        "Data `d`, `y`: left out 1 sample with no value.",
    ]
    record = step.record(context, result)
    record.figure.savefig(io.BytesIO(), format="png")
    assert record.metrics == {"specimens": 2, "samples": 3}
    assert record.table[["channel", "fewest_samples", "most_samples"]].to_numpy().tolist() == [["y", 1, 2]]


def test_the_figure_keeps_a_spike_in_a_long_curve(study_with, folder):
    np.save(folder / "y.npy", np.where(np.arange(20_001) == 7777, 9.0, 0.0))
    context = Context(study_with('files = { y = "y.npy" }\ntime_step = 0.001'), folder, None)
    [line] = step.record(context, step.compute(context)).figure.axes[0].collections[0].get_segments()
    assert len(line) < 1000
    assert line[:, 1].max() == 9


def test_neither_settings_nor_notes_depend_on_where_the_study_lies(study_with, folder, tmp_path):
    here = study_with(KEYS, one_curve([0, 1]))
    there = load_study(shutil.copytree(folder, tmp_path / "elsewhere") / "study.toml")
    assert here.data[0].model_dump(mode="json") == there.data[0].model_dump(mode="json")
    assert read_dataset(here).notes == read_dataset(there).notes


def test_listing_the_files_imports_no_heavy_library(study_with, folder):
    study_with(KEYS)
    code = (
        "import sys; from iuq_pipeline.readers import data_files; from iuq_pipeline.study.load import load_study;"
        "data_files(load_study(sys.argv[1])); print({'pandas', 'pyarrow', 'scipy', 'h5py', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folder / "study.toml"], text=True).strip() == "set()"
