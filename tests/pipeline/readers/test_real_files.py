"""Other people's files, read as they are, and the examples that use them."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

from iuq_pipeline.readers import read_dataset
from iuq_pipeline.readers.table import read_table
from iuq_pipeline.study.load import load_study

EXAMPLES = Path(__file__).parents[3] / "examples"


def fit_each_specimen(name, link, target, folder, fixed=None):
    """An example's experiment, and the least-squares fit of its aleatory inputs to each specimen."""
    folder = shutil.copytree(EXAMPLES / name, folder / name, ignore=shutil.ignore_patterns(link))
    (folder / link).symlink_to(target)
    study, simulate = load_study(folder / "study.toml"), runpy.run_path(folder / "model.py")["simulate"]
    [experiment], space, grid = read_dataset(study).experiments, study.space, study.simulator.grid
    [(channel, curves)] = experiment.channels.items()

    def misfit(unit, number):
        values = [*space.aleatory.from_unit(unit), *experiment.conditions[number]]
        inputs = dict(zip(space.aleatory.names + space.conditions.names, values, strict=True)) | (fixed or {})
        times, measured = curves[number]
        curve = simulate({key: np.array([value]) for key, value in inputs.items()}, grid)[channel][0]
        return np.interp(times, grid, curve) - measured

    fits = [least_squares(misfit, [0.5, 0.5], bounds=(0, 1), args=(number,)).x for number in range(len(curves))]
    return experiment, dict(zip(space.aleatory.names, space.aleatory.from_unit(np.array(fits)).T, strict=True))


def test_virkler(test_data, tmp_path):
    experiment, fits = fit_each_specimen("virkler", "virkler.mat", test_data / "virkler/virkler.mat", tmp_path)
    lives = experiment.channels["cycles"].values.reshape(68, 164)[:, -1]
    assert (lives.mean(), lives.std(ddof=1)) == pytest.approx((257_164, 18_447), abs=1)
    assert (fits["r"].mean(), fits["m"].mean()) == pytest.approx((-16.016, 3.068), abs=0.003)


def test_theophylline(test_data, tmp_path):
    source = test_data / "theophylline/Theoph.csv"
    experiment, fits = fit_each_specimen("theophylline", "Theoph.csv", source, tmp_path, {"ln_ke": -2.455})
    assert np.diff(experiment.channels["conc"].starts).tolist() == [11] * 12
    assert experiment.conditions[:2].tolist() == [[4.02], [4.4]]
    assert (fits["ln_ka"].mean(), fits["ln_Cl"].mean()) == pytest.approx((0.466, -3.227), abs=0.05)


def test_pmma_tga(test_data, tmp_path):
    experiment, fits = fit_each_specimen("pmma_tga", "data", test_data / "pmma_tga", tmp_path)
    sizes = np.diff(experiment.channels["mass"].starts)
    assert (len(sizes), sizes.min(), sizes.max()) == (32, 100, 5480)
    assert np.median(fits["E"]) == pytest.approx(134, abs=2)
    assert np.median(fits["ln_k"]) == pytest.approx(-5.61, abs=0.02)


def test_two_header_rows_behind_an_empty_row_and_column(read, test_data):
    curves = read(f"files = {{ y = '{test_data}/formats/nmr_decays.xlsx' }}")
    assert list(curves) == [f"{fuel} {number}" for fuel in ("CN40", "CN50") for number in range(1, 6)]
    assert curves["CN50 1"]["y"][0] == (0, 0.678302741830186)
    assert {len(each["y"]) for each in curves.values()} == {3951}


@pytest.mark.parametrize("keys", ["files = {{ HRR = '{}' }}", "file = '{}'\nchannels = ['HRR']"])
def test_three_blocks_side_by_side(read, test_data, keys):
    curves = read(keys.format(test_data / "formats/Experimental HRR.xlsx"))
    assert list(curves) == ["Fast", "Medium", "Slow"]
    assert curves["Fast"]["HRR"][1] == pytest.approx((5, 56.9592))
    assert curves["Slow"]["HRR"][-1] == pytest.approx((370, 562.2084))
    assert len(curves["Fast"]["HRR"]) < len(curves["Slow"]["HRR"]) == 75


def test_a_plain_sheet(read, test_data):
    [curves] = read(f"file = '{test_data}/formats/sample_hppc_pulse.xlsx'\nchannels = ['voltage']").values()
    assert (len(curves["voltage"]), curves["voltage"][0]) == (403, (0, 4.18647))


def test_nested_structs_as_matlab_writes_them(test_data):
    path = test_data / "formats/matlab_v73.mat"
    assert read_table(path, variable="data.arr_two_three").numbers(2).tolist() == [2, 4, 6]
    assert read_table(path, variable="data.struct_.test").numbers(1).tolist() == [1, 2, 3, 4]
    assert read_table(path, variable="data.cell_.1").numbers(1).tolist() == [1.1, 2.2]
