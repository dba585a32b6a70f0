import os

import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.store.plan import Plan
from tests.pipeline.simulators.bench import assert_exact, gathered

ROWS = np.random.default_rng(0).random((5, 3))


def function(bench, body, **settings):
    bench.write("f.py", f"import os, numpy as np\n\ndef f(x, t):\n    y = np.multiply.outer(x['a'], t)\n    {body}\n")
    bench.simulator = {"python": "f.py:f"} | settings
    return bench


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {'y': y.T, 'z': y}", r"`y` has the shape \(21, 4\), and must have \(4, 21\)"),
        ("return {'y': y[:, 1:], 'z': y}", r"`y` has the shape \(1, 20\), and must have \(1, 21\)"),
        ("return {'y': t, 'z': t}", "set `vectorized = false`"),
        ("return {'y': t if x['a'] > 0 else y, 'q': float(x['a'])}", "set `vectorized = false`"),
        ("return y", "returned a ndarray, and must return a mapping"),
        ("return x['mass']", r"KeyError: 'mass' \(f.py, line 5\). It is called with `\(x, t\)`"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("return {", "cannot be imported: SyntaxError"),
    ],
)
def test_a_faulty_function_is_refused_in_its_first_runs(bench, body, message):
    with pytest.raises(InputError, match=message):
        function(bench, body, runs=100_000).train()


def test_one_row_of_a_thousand_that_raises_costs_only_itself(bench):
    rows = np.random.default_rng(1).random((1000, 3)) * 0.9
    rows[617, 0] = 1
    function(bench, "assert x['a'].max() < 2, 'singular'; return {'y': y, 'z': y}", batch=1000)
    with bench.campaign() as campaign:
        curves = gathered(campaign.simulate(rows))["y"]
    assert np.flatnonzero(np.isnan(curves).any(axis=1)).tolist() == [617]
    with bench.campaign() as campaign:
        assert campaign.count_missing(rows) == 0
        assert campaign.errors(rows[616:618]) == [None, "AssertionError: singular (f.py, line 5)"]


def test_a_run_is_not_blamed_for_a_crash_that_an_earlier_one_caused(bench):
    body = "hasattr(f, 'spoiled') and os._exit(3); f.spoiled = True; return {'y': y, 'z': y}"
    with function(bench, body, vectorized=False, workers=1).campaign() as campaign:
        campaign.make(ROWS[:3])
        assert campaign.errors(ROWS[:3]) == [None] * 3


def test_a_diverged_run_is_set_aside(bench):
    design, rows, _ = bench.use("vectorized", "diverge", edge=1.99, runs=128).train()
    assert np.array_equal(design.usable, rows[:, 0] <= 1.99) and design.diverged_runs == np.sum(~design.usable) > 0


def test_an_edit_of_an_imported_module_calls_for_new_runs_and_a_moved_folder_does_not(bench):
    with bench.use("vectorized").campaign() as campaign:
        assert_exact(campaign.box.from_unit(ROWS), gathered(campaign.simulate(ROWS)))
    bench.folder = bench.folder.rename(bench.folder.with_name("moved"))
    bench.path = bench.folder / "study.toml"
    with bench.campaign() as campaign:
        assert campaign.count_missing(ROWS) == 0
    model, before = bench.folder / "model.py", (bench.folder / "model.py").stat()
    model.write_text(model.read_text().replace("return a * math", "return 7 * math"))
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    with bench.campaign() as campaign:
        assert gathered(campaign.simulate(ROWS))["y"][:, 0].tolist() == [7] * 5


@pytest.mark.parametrize(
    ("reading", "files"),
    [
        ("np.loadtxt('data/%s.txt' % 'gain')", ["data/*"]),
        ("np.loadtxt(os.path.join('data', 'gain.txt'))", []),
        ("np.loadtxt('data/%s.txt' % 'gain')", []),
        ("np.loadtxt('data/gain.txt') * open('log', 'a').write('*')", []),
        ("float(os.popen('cat data/gain.txt').read())", []),
    ],
)
def test_a_file_that_is_listed_or_read_is_part_of_the_simulator(bench, reading, files):
    function(bench, f"return {{'y': y * {reading}, 'z': y}}", files=files)
    for gain, missing in [(1, 5), (1, 0), (3, 5), (1, 0)]:
        bench.write("data/gain.txt", str(gain))
        with bench.campaign() as campaign:
            assert campaign.count_missing(ROWS) == missing
            curves = gathered(campaign.simulate(ROWS))
        np.testing.assert_allclose(curves["y"], gain * curves["z"], rtol=1e-6)


def test_a_file_with_a_computed_name_changes_the_steps_keys_and_stops_a_campaign(bench, monkeypatch):
    monkeypatch.setenv("IUQ_HOME", str(bench.home))
    path = function(bench, "return {'y': y * np.loadtxt('%s.txt' % 'gain'), 'z': y}").save()
    bench.write("gain.txt", "1")
    first = Plan.of(path).key("training_set")
    with bench.campaign() as campaign:
        campaign.make(ROWS[:2])
        assert Plan.of(path).key("training_set") == first
        bench.write("gain.txt", "2")
        with pytest.raises(InputError, match=r"gain\.txt changed while the simulator was running"):
            campaign.make(ROWS)
    edited = Plan.of(path).key("training_set")
    (bench.folder / "gain.txt").unlink()
    assert len({first, edited, Plan.of(path).key("training_set")}) == 3


@pytest.mark.parametrize(
    "keeping",
    [
        "old = open('state').read(); open('state', 'w').write(old + '*')",
        "old = open('state').read(); len(y) < 3 or open('state', 'w').write(old + '*')",
        "os.system('echo 1 >> state'); open('state').read()",
    ],
)
def test_a_file_that_the_simulator_writes_is_no_part_of_it(bench, keeping):
    function(bench, f"{keeping}; return {{'y': y, 'z': y}}", workers=1).write("state", "")
    with bench.campaign() as campaign:
        campaign.make(ROWS[:2])
        campaign.make(ROWS)
    assert (bench.folder / "state").read_text()
    with bench.campaign() as campaign:
        assert campaign.count_missing(ROWS) == 0


def test_an_edit_during_the_campaign_stops_it(bench):
    with bench.use("vectorized").campaign() as campaign:
        campaign.make(ROWS[:2])
        bench.write("model.py", "# edited")
        with pytest.raises(InputError, match=r"model\.py changed while the simulator was running"):
            campaign.make(ROWS)


def test_small_changes_on_a_large_value_keep_their_digits(bench):
    with function(bench, "return {'y': 2e11 + y, 'z': 1e-60 * y}").campaign() as campaign:
        curves = gathered(campaign.simulate(ROWS))
    np.testing.assert_allclose(curves["y"] - 2e11, curves["z"] * 1e60, atol=1e-4)


def test_a_default_budget_of_over_an_hour_must_be_confirmed(bench):
    bench.use("scalar", seconds=0.4).path.write_text(bench.path.read_text().replace("runs = 40\n", ""))
    bench.path.write_text(bench.path.read_text() + "[conditions]\n" + "".join(f"c{n} = [0, 1]\n" for n in range(40)))
    with pytest.raises(InputError, match=r"10,000 runs would take about 1\.\d hours. Set `runs`"):
        bench.train()
    assert len(bench.calls()) == 4
