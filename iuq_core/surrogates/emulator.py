"""What stands in for a simulator."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from iuq_core.arrays import Floats
from iuq_core.basis import TOLERANCE, Basis
from iuq_core.failure_region import FailureRegion
from iuq_core.ssae_features.features import ChannelFeatures
from iuq_core.surrogates.gaussian_process import GaussianProcess
from iuq_core.surrogates.network import Networks
from iuq_core.tensors import array, tensor


@dataclass(frozen=True)
class ChannelSurrogate:
    """One channel as a function of rows (n, inputs) of unit coordinates.

    Its outputs are the sum of the net's and the process's. They are coordinates on `basis` or, with `gives_features`,
    the features themselves. Either way each feature has a surrogate, and `feature_nrmse` holds their test errors.
    """

    features: ChannelFeatures
    basis: Basis
    network: Networks | None
    process: GaussianProcess | None
    error: Floats
    """The second moment (components, components) of the coordinates' errors, where the surrogate was last tested."""
    feature_nrmse: Floats
    gives_features: bool = False

    @property
    def kind(self) -> str:
        parts = {"neural net": self.network, "Gaussian process": self.process}
        return " and ".join(name for name, part in parts.items() if part is not None)

    @property
    def rms_error(self) -> float:
        """The RMS error of a curve, in the user's units."""
        return self.basis.scale * float(np.sqrt(np.trace(self.error)))

    def outputs(self, rows: torch.Tensor) -> torch.Tensor:
        first, *other = (part.predict(rows) for part in self._parts)
        return sum(other, first)

    def linearise(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Outputs (n, outputs) and their derivatives (n, outputs, inputs)."""
        (values, slopes), *other = (part.linearise(rows) for part in self._parts)
        return (values + other[0][0], slopes + other[0][1]) if other else (values, slopes)

    def coordinates(self, rows: Floats) -> Floats:
        """Coordinates (n, components) on `basis`."""
        outputs = array(self.outputs(tensor(rows)))
        return self.features.decode(outputs) if self.gives_features else outputs

    def curves(self, rows: Floats) -> Floats:
        """Curves (n, times) on `basis.times`, in the user's units."""
        return self.basis.curves(self.coordinates(rows))

    def feature_values(self, rows: Floats) -> Floats:
        """Features (n, size)."""
        outputs = array(self.outputs(tensor(rows)))
        return outputs if self.gives_features else self.features.encode(self.on_feature_basis(outputs))

    def on_feature_basis(self, coordinates: Floats) -> Floats:
        """Turn coordinates on `basis` into those that the features are made from."""
        matrix, offset = self._to_feature_basis
        return coordinates @ matrix + offset

    def with_errors(self, errors: Floats, left_out: float = 0.0) -> Self:
        """The same surrogate, cut to the components that outweigh its error, and with that error recorded.

        `errors` (n, components) were seen out of sample. `left_out` is the mean square that the basis itself misses.
        """
        whole = np.mean(np.sum(errors**2, axis=1)) + left_out
        tails = np.append(np.cumsum(self.basis.spread[::-1] ** 2)[::-1], 0.0)
        count = max(1, int(np.argmax(tails <= max(0.01 * whole, TOLERANCE**2))))
        if self.gives_features:
            count = len(self.basis)
        left_out += np.mean(np.sum(errors[:, count:] ** 2, axis=1)) + tails[count]
        error = errors[:, :count].T @ errors[:, :count] / len(errors) + left_out / count * np.eye(count)
        if count == len(self.basis):
            return replace(self, error=error)
        return replace(
            self,
            basis=self.basis.leading(count),
            network=self.network and self.network.followed_by(np.eye(len(self.basis), count), np.zeros(count)),
            process=self.process and self.process.leading(count),
            error=error,
        )

    @property
    def _parts(self) -> list[Networks | GaussianProcess]:
        return [part for part in (self.network, self.process) if part is not None]

    @cached_property
    def _to_feature_basis(self) -> tuple[Floats, Floats]:
        return self.basis.change_to(self.features.basis)


@dataclass(frozen=True)
class Emulator:
    """A simulator's surrogates by channel, and the region in which they have no runs to go by."""

    channels: dict[str, ChannelSurrogate]
    failure_region: FailureRegion
