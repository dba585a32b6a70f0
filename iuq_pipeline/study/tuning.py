"""The optional tables that tune one step each."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from iuq_pipeline.study.section import Section


class AutoencoderSettings(Section):
    """One channel's autoencoder. The defaults are the first column of the paper's Table 1."""

    size: PositiveInt | None = None
    """The number of features. By default it is chosen on validation curves."""
    sparsity_target: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The mean activation, rho, toward which each hidden unit is drawn."""
    sparsity_weight: Annotated[float, Field(ge=0)] = 0.4
    """The weight, beta, of the sparsity term."""
    l2_weight: Annotated[float, Field(ge=0)] = 5e-5
    """The weight, lambda, of the L2 term."""


class FeatureSettings(Section):
    """How curves are reduced to features."""

    kind: Literal["autoencoder", "linear"] = "autoencoder"
    """`linear` takes principal components."""
    channels: dict[str, AutoencoderSettings] = Field(default_factory=dict)
    """Settings for single channels."""


class SurrogateSettings(Section):
    """How the simulator is stood in for."""

    refinement: Annotated[float, Field(ge=0, le=0.9)] | None = None
    """The share of `runs` kept for refinement where the data point. By default a half, and 2,000 runs at most."""
    uncertainty: Literal["held_out", "dropout"] = "held_out"
    """`dropout` takes nets with MC dropout, and their spread as the error. Real checking runs count either way."""


class PlausibilitySettings(Section):
    """How the epistemic box is found."""

    points: Annotated[int, Field(ge=1, le=500)] | None = None
    """The number of epistemic points. By default 12; `robust` adds what it needs to reach every face of the box."""
    least_model_error: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Model error to allow for even where the fit shows none, as a fraction of a channel's standard deviation."""
    grid: tuple[PositiveInt, PositiveInt] = (1024, 4096)
    """For `paper`: the epistemic and the aleatory samples of the plausibility grid."""


class RetrievalSettings(Section):
    """The genetic algorithm."""

    population: Annotated[int, Field(ge=8, le=1000)] = 50
    """Candidates in a generation."""
    generations: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """By default 60 for `paper`, and 12 for `robust`, which polishes what the search finds."""


class DistributionSettings(Section):
    """The sliced normals."""

    degree: Annotated[int, Field(ge=1, le=6)] | None = None
    """Fixes the degree. By default it is 2 for `paper`, and `robust` chooses degree and mixture by cross-validation."""


class DiscrepancySettings(Section):
    """The discrepancy nets."""

    uncertainty: Literal["bootstrap", "dropout"] = "bootstrap"
    """Where their spread comes from: nets that are trained on resampled specimens, or MC dropout."""


class PropagationSettings(Section):
    """The prediction bounds."""

    samples: Annotated[int, Field(ge=200, le=1_000_000)] = 2000
    """Specimens drawn at each epistemic point."""
