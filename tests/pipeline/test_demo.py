import json
import tomllib

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from iuq_core.errors import InputError
from iuq_pipeline.demo import real_system, twin, write_demo
from iuq_pipeline.study.calibration import CalibrationStudy


def integrated(a1, a2, a3, a4, a5, e1, e2, e3, e4, *, t, gamma=0.0):
    """The equations of motion, written out for one specimen."""
    m, k, c = 0.6 + 0.3 * a1, (40 + 15 * a2) * (0.8 + 0.2 * e1), 0.35 + 0.3 * a3

    def slope(_, state, closed):
        x1, v1, x2, v2, u = state
        force = k * (x1 - x2) + c * (v1 - v2) + gamma * k * (x1 - x2) ** 3
        lag = closed * (-u - 4.0 * x2 - 0.35 * v2) / (0.02 + 0.04 * e4)
        return [v1, -force - (8 + 4 * e2) * x1 - (0.8 + 0.6 * e3) * v1 + u, v2, force / m, lag]

    start = [0.1 * (a5 - 1), 0, 0, 0.6 + 0.4 * a4, 0]
    opened, closed = (
        solve_ivp(slope, (0, t[-1]), start, "DOP853", t, args=(loop,), rtol=1e-10, atol=1e-12).y for loop in (0, 1)
    )
    return {"y": opened[3], "z1": closed[2], "z2": closed[4]}


@pytest.mark.parametrize(
    ("t", "model_error", "gamma"),
    [
        (real_system.TIMES, "none", 0),
        (np.linspace(0.5, 3, 49), "none", 0),
        (np.geomspace(1e-3, 5, 40), "none", 0),
        (np.array([1.0]), "none", 0),
        (np.linspace(0, 5, 251), "cubic10", 10),
    ],
)
def test_curves_solve_the_equations_of_motion(t, model_error, gamma):
    rows = np.random.default_rng(0).uniform(0, 2, (2, 9))
    x = dict(zip([*real_system.ALEATORY, *real_system.TRUE_E], rows.T, strict=True))
    curves = real_system.real_curves(x, t, model_error)
    for run, row in enumerate(rows):
        for channel, expected in integrated(*row, t=t, gamma=gamma).items():
            np.testing.assert_allclose(curves[channel][run], expected, atol=1e-5 if gamma else 1e-8)


def test_delay_shifts_every_output_by_four_samples():
    x = real_system.inputs_of(real_system.draw_specimens(np.random.default_rng(0), 3))
    late = real_system.real_curves(x, real_system.TIMES, "delay")
    for channel, curves in twin.simulate(x, real_system.TIMES).items():
        np.testing.assert_allclose(late[channel][:, 4:], curves[:, :-4], atol=1e-11)


def test_demo_is_written_once_and_mended_when_damaged(tmp_path):
    path = write_demo(tmp_path, "quick", "robust")
    study = CalibrationStudy.model_validate(tomllib.loads(path.read_text()), context={"folder": tmp_path})
    assert sum(channel.size for channel in study.features.channels.values()) == 27

    truth = json.loads((tmp_path / "truth.json").read_text())
    a = np.column_stack([truth["aleatory"]["integrated"][name] for name in real_system.ALEATORY])
    real = real_system.real_curves(real_system.inputs_of(a, truth["epistemic"]), real_system.TIMES, "cubic10")["z1"]
    measured = np.loadtxt(tmp_path / "z1.csv", delimiter=",", skiprows=1)[:, 1:].T
    assert (measured - real).std() / real.std() == pytest.approx(0.01, rel=0.01)

    written = {file.name: file.stat().st_mtime_ns for file in tmp_path.iterdir()}
    write_demo(tmp_path, "full", "paper")
    assert [file.name for file in tmp_path.iterdir() if file.stat().st_mtime_ns != written[file.name]] == ["study.toml"]
    study = CalibrationStudy.model_validate(tomllib.loads(path.read_text()), context={"folder": tmp_path})
    assert (study.simulator.runs, study.surrogates.refinement, study.plausibility.grid) == (
        100_000,
        0,
        (10_000, 50_000),
    )

    whole = (tmp_path / "y.csv").read_bytes()
    (tmp_path / "y.csv").write_bytes(whole[:1000])
    write_demo(tmp_path)
    assert (tmp_path / "y.csv").read_bytes() == whole


def test_unknown_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="quick, full"):
        write_demo(tmp_path, "huge")
