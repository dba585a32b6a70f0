import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import Problem
from iuq_pipeline.simulators.run_inputs import RunInputs
from iuq_pipeline.study.simulator import SimulatorSettings
from tests.pipeline.simulators.bench import assert_exact, gathered

ROWS = np.random.default_rng(0).random((6, 3))


def prepared(tmp_path, rows=((0.1, 1e-8),), present=None, **settings):
    for name, text in (present or {}).items():
        (tmp_path / name).write_bytes(text)
    settings = {"command": ["solver"], "time": [0, 1], "outputs": {"y": "yout"}} | settings
    problem = Problem(SimulatorSettings.model_validate(settings, context={"folder": tmp_path}), ("a", "b c"), ("y",))
    (tmp_path / "work").mkdir()
    command = RunInputs(problem).prepare(tmp_path / "work", np.array(rows))
    return command, {file.name: file.read_bytes() for file in (tmp_path / "work").iterdir()}


def test_a_template_changes_only_at_its_placeholders(tmp_path):
    deck = b"\xb5 ${#x} {a}\r\n{{ a }} {{ '%8.1e' % inputs['b c'] }} {{ time[-1] }}\r\n"
    _, files = prepared(tmp_path, present={"deck": deck}, templates={"in": "deck"})
    assert files == {"in": b"\xb5 ${#x} {a}\r\n0.1  1.0e-08 1.0\r\n"}


def test_a_batch_is_a_row_a_run_or_a_loop(tmp_path):
    loop = {"deck": b"{% for run in runs %}{{ run.a }};{% endfor %}"}
    plain = {"in.csv": ["b c", "a", 7]}
    _, files = prepared(tmp_path, [[1.0, 2], [3, 4]], loop, batch=2, templates={"in": "deck"}, input_files=plain)
    assert files == {"in": b"1.0;3.0;", "in.csv": b"2.0,1.0,7\n4.0,3.0,7\n"}


def test_files_are_copied_but_an_old_output_is_not(tmp_path):
    files = {"mesh.dat": b"m", "table.txt": b"t", "yout": b"stale", "run.py": b""}
    words = ["solver", "run.py", "--mesh=mesh.dat", "yout", "$(true); {{ a }}"]
    command, copied = prepared(tmp_path, present=files, command=words, files=["*t"], input_files={"in": ["b c"]})
    assert command == ["solver", str(tmp_path / "run.py"), "--mesh=mesh.dat", "yout", "$(true); 0.1"]
    assert copied == {"mesh.dat": b"m", "table.txt": b"t", "in": b"1e-08\n"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": "solver {{ a }}"}, "The input `b c` never reaches the simulator"),
        ({"command": "solver {{ A }}"}, "`A` is not an input. Did you mean `a`"),
        ({"command": ["solver", "{{ a"]}, "`command`, line 1: unexpected end"),
        ({"command": ["solver", "{{ inputs.d }}"]}, "cannot be filled in"),
        ({"command": "solver {{ a }}", "batch": 4}, "Loop over the batch"),
    ],
)
def test_inputs_that_would_not_arrive_are_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        prepared(tmp_path, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": "solver {{ k }} > out.txt"}, "no shell reads the command"),
        ({"command": "no_such_solver {{ k }}"}, "cannot be started.*put it on the PATH"),
        ({"command": "solver.py {{ k }}"}, "cannot be started.*chmod"),
        ({"templates": {"../deck.inp": "deck.j2"}}, "within the working folder"),
        ({"python": "model.py:values"}, "exactly one of"),
        (
            {
                "time": {"start": 0, "stop": 2, "points": 201},
                "outputs": {c: {"file": "out.txt", "column": c, "time": None} for c in "yz"},
            },
            "at most 81 values",
        ),
    ],
)
def test_a_faulty_description_is_refused(bench, settings, message):
    with pytest.raises(InputError, match=message):
        bench.use("executable", **settings).train()
    assert len(bench.calls()) <= 12


@pytest.mark.parametrize(("kind", "wrong"), [("executable", {"column": "z"}), ("batch", {"column": 2})])
def test_a_corrected_mapping_reads_the_kept_outputs_again(bench, kind, wrong):
    outputs = bench.use(kind, runs=20).simulator["outputs"]
    _, _, mistaken = bench.train(outputs=outputs | {"y": outputs["y"] | wrong})
    assert np.array_equal(mistaken["y"], mistaken["z"])
    with pytest.raises(InputError, match=r"no file result\.txt \(it wrote: `out"):
        bench.train(outputs=outputs | {"y": outputs["y"] | {"file": "result.txt"}})
    calls = len(bench.calls())
    _, rows, curves = bench.train()
    assert_exact(rows, curves)
    assert len(bench.calls()) == calls == 21


def test_another_grid_needs_no_new_runs(bench):
    with bench.use("executable").campaign() as campaign:
        campaign.make(ROWS)
    with bench.campaign(time=[0.05, 0.5, 1.75]) as campaign:
        assert_exact(campaign.box.from_unit(ROWS), gathered(campaign.simulate(ROWS)), times=campaign.times)
    assert len(bench.calls()) == len(ROWS)


def test_retries_mend_a_passing_failure_and_also_stored_ones(bench):
    script = 'read a; echo "$a" >> "$LOG"; [ "$(grep -c -- "$a" "$LOG")" = 3 ] || [ "$a" = 1.0 ] && seq 21'
    bench.simulator = {"command": ["sh", "-c", script], "stdin": "in", "input_files": {"in": ["a", "b", "k"]}}
    bench.simulator |= {"outputs": {"y": {}, "z": {}}, "environment": {"LOG": str(bench.log)}}
    rows = np.array([[0.0, 0, 0], [0.5, 0, 0]])
    for retries, errors, calls in ((0, [None, "it ended with exit status 1"], 2), (1, [None, None], 4)):
        with bench.campaign(retries=retries) as campaign:
            campaign.make(rows)
            assert campaign.errors(rows) == errors and len(bench.calls()) == calls
    assert str(bench.log) not in str(bench.study().simulator.identity())
