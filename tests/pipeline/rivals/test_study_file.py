import pytest

from iuq_core.errors import InputError
from iuq_pipeline.store.plan import Plan, read_study

OWN = '[simulator]\npython = "hyperbolic.py:simulate"\nvectorized = true'
OTHER = '[rivals.other]\nsimulator.python = "stretched.py:simulate"\n'


def with_rivals(study, tables, simulator="[simulator]"):
    head, _, rest = study.read_text().partition("[rivals.stretched]")
    study.write_text(head.replace("[simulator]", simulator) + tables + "\n" + rest[rest.index("[[data]]") :])
    return study


def test_a_rival_takes_what_it_does_not_give_from_the_study(study):
    rivals = read_study(study, {"rivals.two_modes.aleatory.plateau": [0.2, 0.4]})[0].calibrations
    assert rivals["stretched"].space.epistemic.names == ("plateau", "stretch")
    assert rivals["hyperbolic"].space.epistemic.names == ("plateau",)
    assert rivals["two_modes"].space.epistemic.names == ("fast_share",)
    assert rivals["two_modes"].aleatory["plateau"].bounds == (0.2, 0.4)
    assert {each.simulator.runs for each in rivals.values()} == {200}


def test_the_studys_own_simulator_competes_if_no_rival_keeps_it(study):
    rivals = read_study(with_rivals(study, OTHER, OWN))[0].calibrations
    assert {name: each.simulator.python for name, each in rivals.items()} == {
        "main": "hyperbolic.py:simulate",
        "other": "stretched.py:simulate",
    }
    assert list(read_study(study, {"rivals.plain.prior": 2})[0].priors.items()) == [("other", 1.0), ("plain", 2.0)]


def test_a_rival_of_another_kind_drops_the_keys_that_do_not_suit_it(study):
    table = '[rivals.other.simulator]\ncommand = "solver"\noutputs.stress = "out.csv"'
    other = read_study(with_rivals(study, table, OWN.replace("true", "false")))[0].calibrations["other"].simulator
    assert (other.kind, other.runs) == ("command", 200)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"rivals.stretched.simulator.pyton": "a"}, "with the rival `stretched`: unknown key .* Did you mean `python`"),
        ({"rivals.stretched.python": "a.py:f"}, "`rivals.stretched.python`. It belongs under `simulator`"),
        ({"rivals.stretched.prior": 0}, "`rivals.stretched.prior` must be greater than 0"),
        ({"rivals.stretched.epistemic": 3}, "`rivals.stretched.epistemic` must be a table"),
        ({"rivals.stretched.epistemic.stretch": 3}, "stretch` needs two bounds"),
        ({"rivals.stretched.epistemic.rival": [0, 1]}, "a column `rival` of their own"),
        ({"rivals.stretched.simulator.time": [0, 100]}, "differ in their time grids"),
        ({"rivals.empty.prior": 1}, "with the rival `empty`: `simulator`: give exactly one of"),
        ({"rivals": {"a b": {}}}, "a rival's name may hold only"),
        ({"rivals": [{"name": "a"}]}, "give each rival a table with its name"),
        ({"method": "paper"}, "rivals are weighed by their best fits"),
        ({"method": "paper", "discrepancy.uncertainty": "dropout"}, "is no part of"),
    ],
)
def test_a_fault_is_named(study, overrides, message):
    with pytest.raises(InputError, match=message):
        read_study(study, overrides)


def test_one_rival_is_too_few(study):
    with pytest.raises(InputError, match="from 2 to 20 rivals, and this one has 1"):
        read_study(with_rivals(study, OTHER))


@pytest.mark.parametrize("overrides", [None, {"rivals.stretched.epistemic.stretch": [0.5, 0.9]}], ids=["file", "input"])
def test_a_change_to_one_rival_leaves_the_others_results(study, overrides):
    before = Plan.of(study)
    if overrides is None:
        code = study.with_name("stretched.py")
        code.write_text(code.read_text() + "# changed\n")
    after = Plan.of(study, overrides)
    changed = {name for name in after.recipes if before.key(name) != after.key(name)}
    own = {name for name in after.recipes if name.startswith("stretched__")}
    assert changed == own | {"rival_weights", "report"} and "stretched__propagation_bounds" in own
