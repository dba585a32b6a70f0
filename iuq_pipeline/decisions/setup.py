"""A study's requirements and simulators, as the core's decisions take them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from iuq_core.failure_probability.requirement import Requirement
from iuq_core.prediction.runner import Runner
from iuq_core.training_set import TrainingSet
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.step import Context
from iuq_pipeline.study.calibration import CalibrationStudy


def requirements_of(study: CalibrationStudy, *, limits: bool = True) -> list[Requirement]:
    return [
        Requirement(
            each.name,
            study.simulator_of(each),
            each.channel,
            each.statistic,
            limit=each.limit if limits else 0.0,
            sign=-1 if limits and each.below is None else 1,
            window=each.window,
            conditions=dict(each.conditions),
        )
        for each in study.requirements
    ]


@contextmanager
def runners_of(
    context: Context[CalibrationStudy], training_set: TrainingSet, allowed: Mapping[str, int]
) -> Iterator[dict[str, Runner]]:
    """The simulators that some requirement needs and that can be run, each with the runs that it is `allowed`."""
    study, runners = context.study, {}
    with ExitStack() as stack:
        for name in sorted({study.simulator_of(each) for each in study.requirements}):
            campaign = stack.enter_context(open_campaign(study, name, context.home, context.progress))
            if campaign.can_run:
                runners[name] = Runner(
                    campaign.simulate, campaign.times, allowed[name], training_set.designs[name].limits
                )
        yield runners
