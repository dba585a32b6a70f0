import numpy as np
import pandas as pd
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.campaign.design_table import write_design
from tests.pipeline.simulators.bench import TIMES, assert_exact, exact


@pytest.fixture
def table(bench):
    """The design, whose runs are made."""
    bench.use("elsewhere")
    return pd.read_csv(bench.folder / "design.csv")


def in_one_file(layout, table, channel, path):
    curves = pd.DataFrame(exact(table[["a", "b", "k"]].to_numpy())[channel], table["run"], TIMES)
    if layout == "a row a run":
        curves.to_csv(path, header=False, index=False)
        return {}
    if layout == "named rows beside the inputs":
        table.join(curves.set_axis([f"y{n}" for n in range(21)], axis=1), on="run")[::-1].to_csv(path, index=False)
        return {}
    if layout == "a column a run":
        curves.T.rename_axis("time").to_csv(path, sep=";", decimal=",")
        return {"column": "{{ run }}", "time": "time"}
    if layout == "long":
        curves.stack().rename_axis(["Case", "t"]).rename("value").to_frame().reset_index().to_parquet(path)
        return {"column": "value", "time": "t", "run": "Case"}
    np.save(path, curves.to_numpy())
    return {}


@pytest.mark.parametrize(
    ("layout", "suffix"),
    [
        ("a row a run", "csv"),
        ("named rows beside the inputs", "csv"),
        ("a column a run", "csv"),
        ("long", "parquet"),
        ("a matrix", "npy"),
    ],
)
def test_all_runs_may_be_in_one_file(bench, table, layout, suffix):
    outputs = {
        c: {"file": f"all_{c}.{suffix}"} | in_one_file(layout, table, c, bench.folder / f"all_{c}.{suffix}")
        for c in "yz"
    }
    bench.simulator["outputs"] = outputs
    _, rows, curves = bench.train()
    assert len(rows) == 38
    assert_exact(rows, curves)


def test_runs_still_to_come_are_left_out_and_earlier_gaps_have_failed(bench, table):
    for run in (7, *range(33, 41)):
        (bench.folder / f"runs/{run:03}.csv").unlink()
    design, rows, _ = bench.train()
    assert len(rows) == 31
    np.testing.assert_allclose(rows[~design.usable], table[["a", "b", "k"]][6:7])


def test_a_changed_output_is_read_again(bench, table):
    bench.train()
    bench.write("runs/005.csv", "t,y,z\n0,3,3\n2,3,3\n")
    _, rows, curves = bench.train()
    assert curves["y"][np.isclose(rows[:, 0], table["a"][4])].tolist() == [[3] * 21]


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_runs(bench, table):
    table[["k", "run", "b", "a"]].to_csv(bench.folder / "design.csv", sep=";", decimal=",", index=False)
    assert_exact(*bench.train()[1:])


def test_runs_must_cover_the_bounds_and_those_outside_are_left_out(bench, table):
    bench.path.write_text(bench.path.read_text().replace("k = [0.0, 2.0]", "k = [0.0, 1.5]"))
    _, rows, curves = bench.train()
    assert len(rows) == len(table[table["k"] <= 1.5].drop_duplicates("k"))
    assert_exact(rows, curves)
    bench.path.write_text(bench.path.read_text().replace("k = [0.0, 1.5]", "k = [0.0, 4.0]"))
    with pytest.raises(InputError, match=r"`k` only from 0\.0.* and its bounds are 0 and 4"):
        bench.train()


def test_before_any_run_is_made_the_study_says_so(bench, table):
    (bench.folder / "runs").rename(bench.folder / "away")
    with pytest.raises(InputError, match=r"No run of .* has an output yet: .*001\.csv does not exist"):
        bench.train()


def test_a_design_is_extended_but_never_replaced(bench, table):
    path = bench.folder / "design.csv"
    before = path.read_text()
    assert write_design(bench.study(runs=100), "simulator", path) == 100
    assert path.read_text().startswith(before)
    with pytest.raises(InputError, match="holds other or more runs"):
        write_design(bench.study(), "simulator", path)
    assert len(path.read_text().splitlines()) == 101
