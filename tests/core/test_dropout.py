import numpy as np
import pytest

from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.discrepancy_nets.features import MEMBERS, fit_feature_nets
from iuq_core.refined_surrogates.local import Workshop
from iuq_core.runs import RunBatch
from iuq_core.surrogates import dropout

from .harness import Toy, box

TOY = Toy(lambda t, size, rate: size * np.exp(-rate * t), box(size=(1, 3), rate=(0.5, 2)), runs=200)
NEW = np.random.default_rng(5).random((200, 2))


@pytest.fixture(scope="module")
def trained():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dropout, "STEPS", 300)
        yield trained_surrogates(TOY.problem, dropout=True)


def real_error(surrogate, rows=NEW):
    return np.sqrt(np.mean((surrogate.curves(rows) - next(simulator_of(TOY.problem)(rows)).curves["y"]) ** 2))


def test_dropout_learns_a_known_discrepancy_and_its_members_cover_most_of_it():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.random((60, 2)), NEW])
    truth = np.column_stack([np.sin(3 * rows[:, 0]) * rows[:, 1], 0 * rows[:, 0]])
    seen = truth[None, :60] + 0.03 * rng.standard_normal((60, 2))
    nets, _ = fit_feature_nets(rows[None, :60], seen, 0 * seen, rng, paper=False, dropout=True)
    members = np.array([nets.predict(0, NEW, member) for member in range(MEMBERS)])
    errors = (members.mean(axis=0) - truth[60:])[:, 0]
    assert errors.std() < 0.25 * truth[:, 0].std()
    assert np.mean(np.abs(errors) < 1.96 * members[..., 0].std(axis=0)) > 0.85
    assert not members[..., 1].any(), "a net that learns only noise is dropped"


def test_a_dropout_surrogate_states_about_its_real_error(trained):
    surrogate = trained.emulator.channels["y"]
    assert surrogate.kind == "neural net" and real_error(surrogate) < 0.05 * surrogate.basis.scale
    assert 0.7 < surrogate.rms_error / real_error(surrogate) < 3


def test_held_out_runs_overrule_passes_that_agree(trained, monkeypatch):
    monkeypatch.setattr(dropout, "departures", lambda *given, real=dropout.departures: 1e-3 * real(*given))
    surrogate = trained_surrogates(TOY.problem, dropout=True).emulator.channels["y"]
    assert 0.5 < surrogate.rms_error / real_error(surrogate) < 2


def test_refinement_keeps_to_dropout_and_narrows_the_error(trained):
    shop, near = Workshop(trained, simulator_of(TOY.problem)), 0.45 + 0.1 * NEW
    shop.run(near[:80])
    shop.refit(np.random.default_rng(0))
    before, after = trained.emulator.channels["y"], shop.emulator.channels["y"]
    assert after.kind == "neural net" and real_error(after, near[80:]) < real_error(before, near[80:])


def test_the_error_in_checking_runs_enters_a_dropout_surrogate(trained):
    def shifted(rows):
        return (RunBatch({"y": each.curves["y"] + 0.5}) for each in simulator_of(TOY.problem)(rows))

    shop = Workshop(trained, shifted)
    shop.check(NEW[:20])
    assert shop.emulator.channels["y"].rms_error == pytest.approx(0.5, rel=0.15)
