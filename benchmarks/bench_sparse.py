"""Sparse recovery against scikit-learn's OMP, and LISTA's training against PyTorch."""

import sys
from functools import partial

import jax
import numpy as np
import torch
from harness import compare, fastest, measure
from sklearn.linear_model import orthogonal_mp_gram

from linklearn.core.units import to_db
from linklearn.learning.training import train
from linklearn.sparse.lista import LearnedIsta
from linklearn.sparse.method import validation_db
from linklearn.sparse.omp import Omp
from linklearn.sparse.signals import energies
from linklearn.sparse.task import SparseTask
from linklearn.sparse.vamp import LearnedVamp

SNR_DB = 40
LAYERS = 16


def problem(measurements, unknowns):
    sizes = {"measurements": measurements, "unknowns": unknowns}
    samples = {"train": 10_000, "validation": 256, "test": 1024}
    return SparseTask(problem=sizes, samples=samples).prepare().data(seed=0)


def recovery():
    data = problem(250, 500)
    test = data.split("test")
    measured, matrix = test.measured(SNR_DB), data.matrix.astype(np.float32)
    gram, totals = matrix.T @ matrix, energies(measured)

    def pursue():
        # Its tolerance is absolute, so the signals are scaled to one energy and share one call.
        norms = np.sqrt(totals, dtype=np.float32)[:, None]
        correlations = (measured / norms @ matrix).T
        tolerance = 0.92 * 10 ** (-SNR_DB / 10)
        ones = np.ones(len(norms))
        return norms * orthogonal_mp_gram(gram, correlations, tol=tolerance, norms_squared=ones).T

    theirs, their_db = measure(pursue, len(measured), repeats=2), to_db(test.nmse(pursue()))
    methods = {"learned-vamp, 8 layers": LearnedVamp(layers=8, steps=100), "omp": Omp()}
    for name, method in methods.items():
        solve = partial(method.fit(data, seed=0).solvers[0].solve, measured)
        ours = measure(solve, len(measured))
        accuracy = f"{to_db(test.nmse(solve())):.2f} dB against {their_db:.2f} dB"
        compare(f"250x500 signals, {name}", ours, "scikit-learn OMP", theirs, accuracy)


SHRINKAGES = (
    lambda values, threshold: threshold * torch.nn.functional.softshrink(values / threshold, 1.0),
    lambda values, threshold: torch.relu(values - threshold) - torch.relu(-threshold - values),
)


def train_in_torch(lista, data, steps, method, shrink):
    """The same training as ours, so that both reach the same accuracy in the same steps."""
    training = data.split("train")
    signals, clean = torch.tensor(training.values), torch.tensor(training.clean)
    arrays = lista.matrix[0], lista.inverse[0], lista.ista.encoder[0], lista.ista.thresholds
    matrix, inverse, first_encoder, first_thresholds = (torch.tensor(np.array(a)) for a in arrays)
    identity, entry = torch.eye(len(matrix)), 0.5 * inverse.square().mean().sqrt().item()
    shapes = (), (), inverse.shape, identity.shape, (LAYERS,)
    parameters = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    adam = torch.optim.Adam(parameters, method.learning_rate, (0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        adam, lambda k: min((k + 0.5) / steps / 0.03, np.cos((k + 0.5) / steps * np.pi / 2) ** 2)
    )

    def network(measured):
        gain, share, entries, feedback, logs = parameters
        encoder = ((1 + gain) * first_encoder + share * inverse).add(entries, alpha=entry)
        recurrence = identity - torch.addmm(feedback, matrix, encoder, beta=0.5 / len(matrix))
        drive, (first, *others) = measured @ encoder, first_thresholds * (3 * logs).exp()
        estimate = shrink(drive, first)
        for threshold in others:
            estimate = shrink(torch.addmm(drive, estimate, recurrence), threshold)
        return estimate

    for _ in range(steps):
        rows = torch.randint(len(signals), (method.batch_size,))
        batch = clean[rows]
        deviations = batch.square().mean(1, keepdim=True).sqrt() * 10 ** (-SNR_DB / 20)
        estimates = network(batch + deviations * torch.randn_like(batch))
        adam.zero_grad()
        (estimates - signals[rows]).square().sum().log().backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        adam.step()
        schedule.step()
    return network


def training(measurements, unknowns, steps):
    data, method = problem(measurements, unknowns), LearnedIsta(layers=LAYERS)
    validation = data.split("validation")
    offsets, lista = method.start(data)
    objective, trained = method.objective(lista, data), {}

    def in_jax():
        options = {"steps": steps, "learning_rate": method.learning_rate, "seed": 0, "checks": 1}
        # Neither side validates while it is timed.
        found = train(offsets, objective, lambda _: 0.0, keep_best=False, **options)
        trained["ours"] = jax.block_until_ready(found.parameters)

    def in_torch(shrink):
        trained["theirs"] = train_in_torch(lista, data, steps, method, shrink)

    ours = measure(in_jax, steps, repeats=2)
    theirs = fastest(*(measure(partial(in_torch, each), steps, repeats=1) for each in SHRINKAGES))
    estimates = trained["theirs"](torch.tensor(validation.measured(SNR_DB))).detach().numpy()
    our_db = validation_db(lista(trained["ours"]), validation, [SNR_DB])
    their_db = to_db(validation.nmse(estimates))
    work = f"Tied LISTA steps, {measurements}x{unknowns}, batch {method.batch_size}"
    accuracy = f"after {steps} steps, {our_db:.1f} dB against {their_db:.1f} dB"
    compare(work, ours, "PyTorch", theirs, accuracy)


def all_training():
    training(25, 50, steps=300)
    training(100, 200, steps=100)
    training(250, 500, steps=50)


if __name__ == "__main__":
    parts = {"recovery": recovery, "training": all_training}
    for part in sys.argv[1:] or parts:
        parts[part]()
