"""The LMMSE Monte Carlo beside Sionna, and a training step beside PyTorch."""

from functools import partial

import numpy as np
import torch
from harness import compare, fastest, measure
from sionna.phy.channel import GenerateOFDMChannel
from sionna.phy.channel.tr38901 import TDL
from sionna.phy.ofdm import (
    LMMSEChannelEstimator,
    PilotPattern,
    ResourceGrid,
    tdl_freq_cov_mat,
    tdl_time_cov_mat,
)

from linklearn.channels import Grid, Noise, Tdl
from linklearn.estimation import Lmmse, Mlp, Pilots
from linklearn.estimation.data import Data
from linklearn.estimation.method import Training
from linklearn.estimation.scoring import mean_nmse_db
from linklearn.estimation.trained import Objective
from linklearn.learning.compilation import cache_compilations, on_device
from linklearn.learning.training import train

CHANNEL = Tdl(model="tdl-a", delay_spread_ns=100, speed_m_s=30)
SNR_DB = 10
VARIANCE = 10 ** (-SNR_DB / 10)


def draws(grid, pilots, count, seed):
    source = CHANNEL.open(grid)
    return Data(source, pilots.on(source.axes), Noise(), range(count), seed)


def sionna_monte_carlo():
    """Returns a function that draws channels and noise, estimates, and gives the NMSE in dB."""
    mask = np.zeros((1, 1, 14, 72), bool)
    mask[..., [2, 11], ::4] = True
    pattern = PilotPattern(mask, np.ones((1, 1, mask.sum()), np.complex64))
    slot = ResourceGrid(14, 72, 30e3, cyclic_prefix_length=5, pilot_pattern=pattern)
    generate = GenerateOFDMChannel(TDL("A", 100e-9, 3.5e9, min_speed=30, max_speed=30), slot)
    covariances = (
        tdl_time_cov_mat("A", 30, 3.5e9, slot.ofdm_symbol_duration, 14),
        tdl_freq_cov_mat("A", 30e3, 72, 100e-9),
    )

    def run(estimator, count):
        channels = generate(count)
        received = channels[:, :, :, 0, 0]
        received = received + VARIANCE**0.5 * torch.randn_like(received)
        estimates, _ = estimator(received, torch.tensor(VARIANCE))
        errors = (estimates - channels).abs().square().sum() / channels.abs().square().sum()
        return 10 * errors.log10().item()

    return [
        partial(run, LMMSEChannelEstimator(slot, *covariances, order=o)) for o in ("t-f", "f-t")
    ]


def monte_carlo():
    grid, pilots = (
        Grid(subcarriers=72, symbols=14, cyclic_prefix=5),
        Pilots(every=4, symbols=[2, 11]),
    )
    lmmse = on_device(Lmmse().fit(Training(draws(grid, pilots, 50_000, 0), None, (SNR_DB,), 0)))
    run = partial(mean_nmse_db, lmmse, draws(grid, pilots, 51_200, 1), (SNR_DB,))
    ours = measure(run, 51_200)
    with torch.inference_mode():
        peers = sionna_monte_carlo()
        theirs = fastest(*(measure(partial(p, n), n, repeats=2) for p in peers for n in (16, 128)))
        their_nmse = min(peer(256) for peer in peers)
    accuracy = f"NMSE {run():.2f} dB; Sionna {their_nmse:.2f} dB"
    compare("LMMSE Monte Carlo, 14 x 72", ours, "Sionna", theirs, accuracy)


def training_step(steps=3000, batch_size=64):
    """Both sides draw a batch and its noise, clip the gradient, and take a step of Adam."""
    data = draws(Grid(subcarriers=128), Pilots(every=8), 10_000, 0)
    dense = Mlp(hidden=[64]).untrained(Training(data, None, (SNR_DB,), 0))
    objective = Objective.create(dense, data, (SNR_DB,), batch_size)

    def wait(weights):
        return 0 * float(weights.biases[0][0])

    options = {"steps": steps, "learning_rate": 3e-3, "seed": 0, "checks": 1}
    run = partial(train, dense.weights, objective, wait, **options)
    ours = measure(run, steps, repeats=3)

    channels = torch.view_as_real(torch.tensor(np.concatenate(list(data.grids()))[:, 0, 0]))
    targets, pilots = channels.flatten(1), channels[:, ::8].flatten(1)

    def torch_run(threads):
        torch.set_num_threads(threads)
        layers = torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 256)
        network = torch.nn.Sequential(*layers)
        adam = torch.optim.Adam(network.parameters(), 3e-3, fused=True)
        for _ in range(steps):
            rows = torch.randint(len(targets), (batch_size,))
            observed = pilots[rows] + (VARIANCE / 2) ** 0.5 * torch.randn(batch_size, 32)
            adam.zero_grad()
            torch.nn.functional.mse_loss(network(observed), targets[rows]).log().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            adam.step()

    theirs = fastest(*(measure(partial(torch_run, n), steps, repeats=2) for n in (1, 2)))
    nmse = mean_nmse_db(dense.with_weights(run().parameters), data, (SNR_DB,))
    compare("Adam steps, 32-64-256, batch 64", ours, "PyTorch", theirs, f"NMSE {nmse:.2f} dB")


if __name__ == "__main__":
    cache_compilations()
    monte_carlo()
    training_step()
