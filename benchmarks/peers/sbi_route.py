"""The twin by sbi's neural posterior estimation: `python -m benchmarks.peers.sbi_route STUDY_FOLDER RUNS POPULATIONS`.

Runs are reduced to linear features, and an emulator stands in for the simulator. For each experiment a net guesses the
nine inputs from one specimen's features, and the guesses' means and log spreads summarise a population. NPE learns the
four epistemic inputs and the five aleatory means and spreads from emulated populations. The box is Bonferroni's.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sbi.inference import NPE
from sbi.utils import BoxUniform
from scipy.stats import qmc
from torch import nn

from benchmarks.peers.twin_cases import peer_cases
from iuq_pipeline.demo import real_system, twin

SIZES = {"y": 10, "z1": 13, "z2": 4}
COLUMNS = {"subsystem": slice(0, 10), "integrated": slice(10, 27)}
NAMES = (*real_system.ALEATORY, *real_system.TRUE_E)


def _regressor(inputs: torch.Tensor, targets: torch.Tensor, steps: int = 3000) -> nn.Module:
    widths = [inputs.shape[1], 128, 128, 128]
    hidden = [layer for fan_in in widths[:-1] for layer in (nn.Linear(fan_in, 128), nn.SiLU())]
    net = nn.Sequential(*hidden, nn.Linear(128, targets.shape[1]))
    optimiser = torch.optim.Adam(net.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (256,))
        optimiser.zero_grad()
        nn.functional.mse_loss(net(inputs[batch]), targets[batch]).backward()
        optimiser.step()
        schedule.step()
    return net.requires_grad_(False)


class Route:
    def __init__(self, runs: int, populations: int) -> None:
        torch.manual_seed(0)
        rows = 2 * qmc.LatinHypercube(9, rng=0).random(runs)
        self.axes, parts, noise = {}, [], []
        for name, curves in twin.simulate(dict(zip(NAMES, rows.T, strict=True)), real_system.TIMES).items():
            centred = torch.tensor(curves - curves.mean(axis=0), dtype=torch.float32)
            axes = torch.svd_lowrank(centred, SIZES[name] + 10)[2][:, : SIZES[name]]
            spread = (centred @ axes).std(0)
            self.axes[name] = curves.mean(axis=0), axes / spread
            parts.append(centred @ axes / spread)
            noise.append(real_system.NOISE * float(curves.std()) / spread)
        emulator, noise = _regressor(torch.tensor(rows - 1, dtype=torch.float32), torch.cat(parts, 1)), torch.cat(noise)

        def features(inputs: torch.Tensor) -> torch.Tensor:
            return (clean := emulator(inputs - 1)) + noise * torch.randn_like(clean)

        many = 2 * torch.rand(100_000, 9)
        self.guessers = {name: _regressor(features(many)[:, own], many - 1) for name, own in COLUMNS.items()}
        prior = BoxUniform(
            torch.tensor([0.0] * 4 + [0.3] * 5 + [0.05] * 5), torch.tensor([2.0] * 4 + [1.7] * 5 + [0.6] * 5)
        )
        theta, summaries = prior.sample((populations,)), []
        for part in theta[:, None].split(100):
            a = (part[..., 4:9] + part[..., 9:] * torch.randn(len(part), 200, 5)).clamp(0, 2)
            seen = features(torch.cat([a, part[..., :4].expand(-1, 200, -1)], -1)).split(100, dim=1)
            summaries.append(self._summary([each[..., own] for each, own in zip(seen, COLUMNS.values(), strict=True)]))
        inference = NPE(prior, show_progress_bars=False)
        self.posterior = inference.build_posterior(inference.append_simulations(theta, torch.cat(summaries)).train())

    def _summary(self, features: list[torch.Tensor]) -> torch.Tensor:
        guesses = [net(each) for net, each in zip(self.guessers.values(), features, strict=True)]
        return torch.cat([part for each in guesses for part in (each.mean(-2), each.std(-2).log())], -1)

    def box(self, curves: dict[str, np.ndarray]) -> list[list[float]]:
        """The lower and the upper edges, for curves (specimens, times) by channel."""
        seen = torch.cat(
            [torch.tensor(curves[name] - mean, dtype=torch.float32) @ axes for name, (mean, axes) in self.axes.items()],
            1,
        )
        summary = self._summary([seen[:, own] for own in COLUMNS.values()])
        draws = self.posterior.sample((4000,), x=summary, show_progress_bars=False, reject_outside_prior=False)
        return np.quantile(draws[:, :4].detach().numpy(), [0.025 / 4, 1 - 0.025 / 4], axis=0).tolist()


def main(folder: Path, runs: int, populations: int) -> None:
    """Write the moment at which the study's own box was found, and then the boxes of the shared cases."""
    route = Route(runs, populations)
    route.box({name: pd.read_csv(folder / f"{name}.csv", index_col=0).to_numpy().T for name in SIZES})
    answered, boxes = time.time(), []
    for case in peer_cases():
        channels = {name: each for part in case.dataset.experiments for name, each in part.channels.items()}
        boxes.append(route.box({name: each.values.reshape(len(each), -1) for name, each in channels.items()}))
    Path("sbi.json").write_text(json.dumps({"answered": answered, "boxes": boxes}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
