"""A model's error from groups of tests, whose biases and scatters are drawn from a population.

    error ~ N(b_j, sigma_j^2)      b_j ~ N(mu, tau^2)      ln sigma_j ~ N(m, omega^2)

The priors are flat on mu, on m and on ln(tau^2 + c^2), with c the typical standard error of a group's mean, and equal
on six values of omega. Where the groups' means are sharp, a new group's bias is thus Student's t from those means.
Each b_j is integrated out in closed form, and all else on grids: B nodes of (mu, tau), S of (m, omega), K of sigma.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from iuq_core.arrays import Floats, Integers
from iuq_core.assessment.error_law import LEVELS, ErrorFit, ErrorLaw, HeldOut, own_scatter, require_scatter
from iuq_core.errors import InputError

_OMEGAS = np.array([0.1, 0.2, 0.35, 0.55, 0.85, 1.3])
_LOG_SIGMAS = np.arange(-70, 61) / 10
"""About the pooled scatter."""
_TINY = 1e-300


@dataclass(frozen=True)
class _Group:
    count: int
    mean: float
    squares: float

    def scatters(self, pooled: float) -> tuple[Floats, Floats]:
        """Nodes (K,) of sigma, and at each the likelihood of the spread within the group, up to a constant."""
        sigmas = pooled * np.exp(_LOG_SIGMAS)
        if self.count > 30 and self.squares > 0:  # too sharp for the common nodes
            sigmas = np.sqrt(self.squares / self.count) * np.exp(np.linspace(-7, 7, 29) / np.sqrt(2 * self.count))
        return sigmas, softmax(-(self.count - 1) * np.log(sigmas) - self.squares / (2 * sigmas**2))


@dataclass(frozen=True)
class _Population:
    """The nodes on which the population's posterior is held, as weights (B, S)."""

    pooled: float
    mu: Floats
    tau: Floats
    log_prior: Floats
    """(B, 1) like `mu` and `tau`."""
    m: Floats
    omega: Floats

    def terms(self, group: _Group) -> tuple[Floats, Floats, Floats]:
        """The group's nodes of sigma (K,), its likelihood (B, K), and the density of ln sigma (K, S)."""
        sigmas, within = group.scatters(self.pooled)
        variance = self.tau**2 + sigmas**2 / group.count
        likelihood = within * np.exp(-0.5 * (group.mean - self.mu) ** 2 / variance) * self.pooled / np.sqrt(variance)
        return sigmas, likelihood, _scatter_density(sigmas, self.m, self.omega)

    def log_likelihood(self, group: _Group) -> Floats:
        _, likelihood, density = self.terms(group)
        return np.log(likelihood @ density + _TINY)

    def new_group(self, log_posterior: Floats) -> tuple[Floats, Floats]:
        """Nodes of a new group's sigma (K,), and weights (B, K)."""
        sigmas = self.pooled * np.exp(_LOG_SIGMAS[::2])
        return sigmas, softmax(log_posterior) @ _scatter_density(sigmas, self.m, self.omega).T


def fit_groups(errors: Floats, labels: Integers, experimental: float = 0.0, member: int | None = None) -> ErrorFit:
    """The posterior from n errors in J groups, which `labels` (n,) numbers from 0.

    The law, bias and scatter are those of the group `member`, or else of a group not yet seen. Tests are held out a
    whole group at a time, and a group counts as one independent test.
    """
    counts = np.bincount(labels)
    if len(counts) < 2 or len(errors) - len(counts) < 2:
        raise InputError(
            f"Too few groups, or too few tests in them: {len(errors)} tests in {len(counts)}. "
            "A population needs 2 groups, and 2 more tests than groups to tell their scatter from their biases. "
            "Tests that each stand alone need no `group`."
        )
    means = np.bincount(labels, errors) / counts
    squares = np.bincount(labels, (errors - means[labels]) ** 2)
    pooled = float(np.sqrt(squares.sum() / (len(errors) - len(counts))))
    require_scatter(pooled, errors, "The model errs by the same amount in all tests of a group")
    groups = [_Group(*each) for each in zip(counts, means, squares, strict=True)]
    population = _Population(pooled, *_bias_nodes(counts, means, squares, pooled), *_scatter_nodes(groups, pooled))
    log_posterior = population.log_prior + sum(map(population.log_likelihood, groups))

    log_density, level = np.empty((2, len(errors)))
    for index, group in enumerate(groups):
        sigmas, weights = population.new_group(log_posterior - population.log_likelihood(group))
        law = ErrorLaw.merged(weights, population.mu, np.hypot(population.tau, sigmas), len(groups) - 2)
        tests = labels == index
        nodes = np.unique(errors[tests]) if group.count < len(law.nodes) else law.nodes
        log_density[tests] = np.interp(errors[tests], nodes, law.log_density(nodes))
        level[tests] = np.interp(errors[tests], nodes, law.cdf(nodes))

    if member is None:
        sigmas, weights = population.new_group(log_posterior)
        centre, spread, tail = population.mu, population.tau, len(groups) - 1
    else:
        sigmas, weights, centre, spread = _known_group(population, log_posterior, groups[member])
        tail = max(counts[member] - 1, 2)
    own, shares = own_scatter(sigmas, experimental), weights.sum(axis=0) / weights.sum()
    return ErrorFit(
        law=ErrorLaw.merged(weights, centre, np.hypot(spread, own), tail),
        bias=ErrorLaw.merged(weights, centre, spread, tail).quantile(LEVELS),
        scatter=np.interp(LEVELS, np.cumsum(shares) - shares / 2, own),
        held_out=HeldOut(log_density, level, 1 / counts[labels]),
    )


def _known_group(population: _Population, log_posterior: Floats, group: _Group) -> tuple[Floats, ...]:
    """Nodes of its sigma (K,), weights (B, K), and the mean and standard deviation of its bias (B, K)."""
    sigmas, likelihood, density = population.terms(group)
    weights = likelihood * (softmax(log_posterior - population.log_likelihood(group)) @ density.T)
    own_share = population.tau**2 / (population.tau**2 + sigmas**2 / group.count)
    centre = population.mu + own_share * (group.mean - population.mu)
    return sigmas, weights, centre, sigmas * np.sqrt(own_share / group.count)


def _scatter_density(sigmas: Floats, m: Floats, omega: Floats) -> Floats:
    return np.exp(-0.5 * ((np.log(sigmas)[:, None] - m) / omega) ** 2) / omega


def _scatter_nodes(groups: list[_Group], pooled: float) -> tuple[Floats, Floats]:
    """The nodes (S,) of m and omega that the spread within the groups leaves possible."""
    m, omega = (each.ravel() for each in np.meshgrid(np.log(pooled) + _LOG_SIGMAS[20:-30], _OMEGAS))
    logs = np.zeros(len(m))
    for group in groups:
        sigmas, within = group.scatters(pooled)
        logs += np.log(within @ _scatter_density(sigmas, m, omega) + _TINY)
    kept = logs > logs.max() - 12
    return m[kept], omega[kept]


def _bias_nodes(counts: Integers, means: Floats, squares: Floats, pooled: float) -> tuple[Floats, Floats, Floats]:
    """Nodes (B, 1) of mu and tau with their log prior weights, placed by the posterior for known scatters."""
    noise = (squares + pooled**2) / counts**2
    floor = np.median(noise)

    def given(steps: Floats) -> tuple[Floats, ...]:
        tau = np.sqrt(floor * np.expm1(2 * steps))
        precision = 1 / (tau[:, None] ** 2 + noise)
        total = precision.sum(axis=1)
        mu = precision @ means / total
        logs = (np.log(precision) - precision * (means - mu[:, None]) ** 2).sum(axis=1) / 2 - np.log(total) / 2
        return tau, mu, 1 / np.sqrt(total), logs

    steps = np.linspace(0, np.log1p(means.var() / floor) / 2 + 9, 400)
    logs = given(steps)[-1]
    possible = steps[logs > logs.max() - 16]
    edges = np.linspace(max(possible[0] - 0.5, 0), possible[-1] + 0.2, 33)
    tau, mu, sd, _ = given((edges[1:] + edges[:-1]) / 2)
    angles = np.linspace(-1.8, 1.8, 17)
    nodes = mu[:, None] + 2.5 * sd[:, None] * np.sinh(angles)
    widths = sd[:, None] * np.cosh(angles)
    return nodes.reshape(-1, 1), np.repeat(tau, len(angles))[:, None], np.log(widths).reshape(-1, 1)
