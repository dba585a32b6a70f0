import numpy as np
import pytest
from scipy import stats

from iuq_core.assessment.error_law import LEVELS
from iuq_core.assessment.groups import fit_groups
from iuq_core.assessment.homogeneous import fit_homogeneous
from iuq_core.errors import InputError


def test_sharp_groups_give_students_t_from_their_means():
    means, labels = np.array([-1.0, 0.2, 0.5, 1.4, 2.0]), np.repeat(np.arange(5), 4)
    fit = fit_groups(means[labels] + 1e-3 * np.tile([-1, 1, -2, 2], 5), labels)
    exact = stats.t(4, means.mean(), means.std(ddof=1) * np.sqrt(1.2))
    assert exact.cdf(fit.law.quantile(LEVELS)) == pytest.approx(LEVELS, abs=2e-3)
    assert fit.held_out.level[0] == pytest.approx(fit_homogeneous(means).held_out.level[0], abs=2e-3)


def test_a_large_group_keeps_its_own_bias_and_scatter():
    scores = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    errors = np.concatenate([1 + 0.1 * scores, -2 + 0.5 * scores, 0.3 * scores])
    for member, own in enumerate(np.split(errors, 3)):
        fit, alone = fit_groups(errors, np.repeat(np.arange(3), 200), 0.05, member), fit_homogeneous(own, 0.05)
        for found, exact in [
            (fit.law.quantile(LEVELS), alone.law.quantile(LEVELS)),
            (fit.bias, alone.bias),
            (fit.scatter, alone.scatter),
        ]:
            assert found == pytest.approx(exact, abs=0.02 * own.std())


def test_a_new_group_is_covered_where_pooling_the_tests_is_too_sure():
    rng, labels, coverages = np.random.default_rng(1), np.repeat(np.arange(4), 8), []

    def draw(groups):
        count = groups.max() + 1
        return 3 * rng.normal(size=count)[groups] + np.exp(0.4 * rng.normal(size=count))[groups] * rng.normal(
            size=len(groups)
        )

    for _ in range(25):
        errors, new = draw(labels), draw(np.arange(300))
        laws = fit_groups(errors, labels).law, fit_homogeneous(errors).law
        coverages.append([np.mean(np.abs(law.cdf(new) - 0.5) < 0.45) for law in laws])
    grouped, pooled = np.mean(coverages, axis=0)
    assert 0.85 < grouped < 0.96
    assert pooled < 0.82


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 2, 3]])
def test_one_group_or_one_test_a_group_is_refused(labels):
    with pytest.raises(InputError, match="Too few groups, or too few tests"):
        fit_groups(np.array([0.1, 0.3, 0.2, 0.7]), np.array(labels))
