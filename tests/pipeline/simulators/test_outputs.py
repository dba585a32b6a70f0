"""Output as solvers write it."""

import io

import numpy as np
import pytest

from iuq_pipeline.simulators.contract import Problem
from iuq_pipeline.simulators.outputs import STANDARD_OUTPUT, read_call
from iuq_pipeline.study.simulator import SimulatorSettings

BY_NAME, BY_NUMBER = {"column": "y", "time": "t"}, {"column": 2, "time": 1}


def read(content, output, runs=1, others=None, **settings):
    settings = SimulatorSettings(command=["solver"], time=[0, 1, 2], outputs={"y": output}, **settings)
    files = {output.get("file", STANDARD_OUTPUT): content} | (others or {})
    files = {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}
    made = read_call(Problem(settings, ("a",), ("y",)), files, runs)
    return [run.curves["y"].tolist() if run.status == "ok" else run.error for run in made]


@pytest.mark.parametrize(
    ("content", "output"),
    [
        ("1.5\n2.5\n3.5\n", {}),
        (" 1.5 2.5\n 3.5", {}),
        ("1.5,2.5,3.5,\r\n", {}),
        ("solver 2.1\n0.15D+01 0.25D+01 35.0-001\ndone in 3 s\n", {}),
        ("t,y\n0,1.5\n2,3.5\n", BY_NAME),
        ('\ufeff"T","Y"\r\n0,1.5\r\n2,3.5\r\n', BY_NAME),
        ("Title\nt;y\ns;m\n0;1,5\n2;3,5\n", BY_NAME),
        ("t\ty\n0\t1,5\n2\t3,5\n", BY_NAME),
        ("s,kW\nt,y\n0.0E+000, 1.5E+000\n2.0E+000, 3.5E+000\n", BY_NAME),
        ("t (s),y (m)\n0,1.5\n2,3.5\n", BY_NAME),
        ("# t y\n0 1.5\n0.5 2\n3 4.5\n", BY_NAME),
        ("solver 2\nt y\n" + "".join(f"{n / 8} {1.5 + n / 8}\n" for n in range(17)) + "took 2 s", BY_NAME),
        ("y x t\n1.5 9 0\n3.5 9 2\n", BY_NAME),
        ("| t | y |\n|---|---|\n| 0 | 1.5 |\n| 2 | 3.5 |\n", BY_NAME),
        ("steps 3\n*******\n0 1.5\nwarning: step cut to 0.1\n1 2.5\n2 3.5\nelapsed 0.3\n", BY_NUMBER),
        ("t= 0 y= 1.5\nt= 2 y= 3.5\n", {"column": 4, "time": 2}),
        ("0 9\n2 9\nRESULTS\n0 1.5\n2 3.5\nENERGY\n0 7\n2 7\n", BY_NUMBER | {"after": "RESULTS", "before": "ENERGY"}),
        ("t y\n0 3\n1 5\n2 7\n", {"column": "y", "scale": 0.5}),
        ("0 1.5\n1 2.5\n1 2.5\n1.99999 3.5\n", BY_NUMBER),
    ],
)
def test_every_spelling_gives_the_curve(content, output):
    assert read(content, output) == [[1.5, 2.5, 3.5]]


@pytest.mark.parametrize(
    ("content", "output"),
    [
        ("1.5 2.5\n", {}),
        ("1.5\n2.5\n*******\n", {}),
        ("1.5 2.5 NaN\n", {}),
        ("0 1.5\n1 2.5\n2 ********\n", BY_NUMBER),
        ("0 1.5\n1 2.5\n1.5 Infinity\n2 1\n", BY_NUMBER),
        ("0 1.5\n1 2.5\n1.7 3.2\n", BY_NUMBER),
        ("0 1.5\n1 2.5\n2", BY_NUMBER),
    ],
)
def test_nothing_is_invented_after_the_last_good_value(content, output):
    assert read(content, output) == [[1.5, 2.5]]


@pytest.mark.parametrize(
    ("content", "output", "message"),
    [
        ("0 1\n1 2\n2 3\n", {}, "6 values, and the grid has 3 times"),
        ("1\nerror\n3\n", {}, "among lines of text"),
        ("1\n*******\n3\n", {}, "among lines of text"),
        ("0 1\n2 3\n0 1\n2 3\n", BY_NUMBER, "the times go back from 2 to 0"),
        ("1 1\n2 3\n", BY_NUMBER, "starts at 1, after the `time` grid"),
        ("t yy\n0 1\n2 3\n", BY_NAME, "Did you mean `yy`?"),
        ("t y y\n0 1 1\n2 3 3\n", BY_NAME, "Give the column's number"),
        ("0 1\n2 3\n", {"column": 3}, "has 2 columns"),
        ("licence expired\n", {}, "holds no numbers"),
        ("", BY_NUMBER, "holds no table"),
        ("1 2 3\n", {"after": "RESULTS"}, "no line with `RESULTS`"),
    ],
)
def test_what_would_put_values_at_wrong_times_is_refused(content, output, message):
    assert message in read(content, output)[0]


def test_times_may_have_a_file_of_their_own():
    assert read("1 2 3 4 5\n", {"file": "yout", "time_file": "tout"}, others={"tout": "0\n.5\n1\n1.5\n2\n"}) == [
        [1, 3, 5]
    ]


def test_array_files_are_read():
    content = io.BytesIO()
    np.save(content, np.array([[0, 1.0], [0.5, 1.5], [2, 3]]))
    assert read(content.getvalue(), {"file": "out.npy"} | BY_NUMBER) == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("content", "output", "others"),
    [
        ("1,2,3\n4,5,6\n", {}, None),
        ("2,4,5,6\n1,1,2,3\n", {"run": 1}, None),
        ("4,2.0\n1,1.0\n2,1.0\n5,2.0\n3,1.0\n6,2.0\n", {"column": 1, "run": 2}, None),
        ("run t y\n1 0 1\n1 2 3\n2 0 4\n2 2 6\n", BY_NAME, None),
        ("t,y2,y1\n0,4,1\n2,6,3\n", {"column": "y{{ run }}", "time": "t"}, None),
        ("", {"file": "{{ run }}.txt"}, {"1.txt": "1 2 3", "2.txt": "4 5 6"}),
    ],
)
def test_every_layout_of_a_batch_gives_its_runs(content, output, others):
    assert read(content, output, 2, others, batch=2) == [[1, 2, 3], [4, 5, 6]]


def test_runs_of_a_batch_are_never_mixed_up():
    from_zero = "0,1,2,3\n1,4,5,6\n"
    assert all("`first_run`" in error for error in read(from_zero, {"run": 1}, 2, batch=2))
    assert read(from_zero, {"run": 1}, 2, batch=2, first_run=0) == [[1, 2, 3], [4, 5, 6]]
    assert all("1 row of numbers for 2 runs" in error for error in read("4,5,6\n", {}, 2, batch=2))
    assert read("2,4,5,6\n", {"run": 1}, 2, batch=2) == ["standard output has no row of this run", [4, 5, 6]]
