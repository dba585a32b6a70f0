import numpy as np
import pytest

from iuq_core.errors import InputError
from tests.pipeline.simulators.bench import assert_exact, gathered

ROWS = np.random.default_rng(0).random((3, 3))


def refusal(bench, **settings):
    with pytest.raises(InputError) as caught, bench.campaign(**settings) as campaign:
        campaign.make(ROWS)
    return str(caught.value)


def test_an_fmu_is_stepped_to_every_time_of_any_grid(bench):
    bench.use("fmu")
    for time in ({"start": 1e-6, "stop": 2, "points": 30, "scale": "log"}, {"start": 0.25, "points": 8}):
        with bench.campaign(time=time, variables={"k": "gain", "t": "clock"}) as campaign:
            curves = gathered(campaign.simulate(ROWS))
            assert_exact(campaign.box.from_unit(ROWS), curves, times=campaign.times)
            assert campaign.returned_channels == ["t", "y", "z"]


def test_an_fmu_that_does_not_suit_the_study_is_refused(bench):
    bench.use("fmu")
    assert "no variable `k`: name it in `variables`" in refusal(bench, variables={})
    assert "computes its variable `y`" in refusal(bench, variables={"k": "y"})
    assert "cannot be loaded as an FMU" in refusal(bench, fmu="model.py")


def test_a_server_that_does_not_suit_the_study_is_refused(bench):
    bench.use("umbridge")
    assert "sizes [2, 2], and `input_vectors` has [3]" in refusal(bench, input_vectors=["a", "b", "k"])
    assert "sizes [21, 21], and the study has 2 channels" in refusal(bench, time=[0, 1])
    assert "Did you mean `forward`?" in refusal(bench, model="forwards")


def test_no_run_is_blamed_for_a_server_that_goes_away(bench):
    with bench.use("umbridge").campaign() as campaign:
        campaign.make(ROWS[:1])
        bench.server.kill()
        bench.server.wait()
        with pytest.raises(InputError, match="cannot be reached"):
            campaign.make(ROWS)
        assert campaign.stored(ROWS) == [True, False, False]
