import pytest

from iuq_core.errors import InputError
from iuq_pipeline import run_study
from iuq_pipeline.cli.design import design
from iuq_pipeline.rivals.verdicts import REASONS

QUICK = {"features.kind": "linear", "plausibility.points": 2, "propagation.samples": 400, "simulator.runs": 160}
TWIN = '[rivals.twin]\nsimulator.python = "stretched.py:simulate"\nepistemic.stretch = [0.6, 0.8]\n'
LIMIT = '[[requirements]]\nname = "tight"\nchannel = "stress"\nstatistic = "final"\nabove = 0.6\n'


def test_the_results_cover_the_credible_rivals_and_only_them(study, tmp_path):
    head, _, rest = study.read_text().partition("[rivals.two_modes]")
    study.write_text(head + TWIN + rest[rest.index("[rivals.hyperbolic]") :] + LIMIT)
    result = run_study(study, tmp_path / "out", QUICK)
    summary, rivals = result.summary, result.summary["rivals"]
    kept = [name for name, each in rivals.items() if each["credible"]]
    assert sorted(kept) == ["stretched", "twin"] and list(result.model.models) == kept
    assert rivals["hyperbolic"]["weight"] < 0.01 and 0.2 < rivals["twin"]["weight"] < 0.8
    assert summary["simulator_runs"] == sum(each["simulator_runs"] for each in rivals.values())

    for name, truth in [("plateau", 0.3), ("stretch", 0.7)]:
        box, own = summary["epistemic"][name], [rivals[rival]["epistemic"][name] for rival in kept]
        assert (box["lower"], box["upper"]) == (min(e["lower"] for e in own), max(e["upper"] for e in own))
        assert box["lower"] < truth < box["upper"] < truth + 0.05
    assert result.epistemic_points.point.tolist() == list(range(len(result.epistemic_points)))
    assert result.epistemic_points.plateau[0] == summary["epistemic"]["plateau"]["best"]
    owners = result.epistemic_points.set_index("point").rival
    for table in (result.retrievals, result.aleatory_samples):
        assert table.rival.tolist() == owners[table.point].tolist()

    each = result.rival_bounds.groupby("time")
    assert result.bounds.lower.tolist() == each.lower.min().tolist()
    assert result.bounds.curve_upper.tolist() == each.curve_upper.max().tolist()
    assert result.spread.noise.mean() ** 0.5 == pytest.approx(0.006, rel=0.1)
    assert summary["spread"]["stress"]["aleatory"] > 0.8
    assert len(result.rival_scores) == 3 * 30

    assert not any("hyperbolic" in check.message for check in result.checks) and rivals["hyperbolic"]["checks"]
    page = result.report.read_text()
    assert REASONS["ruled_out"] in page and "twin: The answer" in page and "hyperbolic: The answer" not in page


def test_a_design_is_written_for_the_rival_that_is_named(study, tmp_path):
    table = tmp_path / "design.csv"
    with pytest.raises(InputError, match="Name one of the study's rivals with --rival"):
        design(study, table)
    design(study, table, rival="two_modes")
    assert "fast_share" in table.read_text().partition("\n")[0]
