"""Monte Carlo, LLRs and autoencoder training against Sionna, on an arbitrary constellation.

Usage: bench_modulation.py [errors] [llrs] [training] [--points M] [--eager]

Sionna gets the best of several batch sizes, both eager and under `torch.compile`.
"""

import argparse
from functools import partial

import numpy as np
import torch
from harness import compare, fastest, measure
from sionna.phy.channel import AWGN
from sionna.phy.mapping import Constellation, Demapper, SymbolDemapper, SymbolSource

from linklearn.modulation.autoencoder import Autoencoder
from linklearn.modulation.channels import Awgn
from linklearn.modulation.codebooks import as_codebook
from linklearn.modulation.families import sunflower
from linklearn.modulation.link import Link
from linklearn.modulation.simulation import simulate

SNR_DB = 15
VARIANCE = torch.tensor(10 ** (-SNR_DB / 10))
PEER = "Sionna 2.2"
PEER_BATCHES = (2**11, 2**13, 2**15)
PEER_SAMPLES = 2**17


def peer_constellation(link, **options):
    points = sunflower(link.count).astype(np.complex64)
    return Constellation("custom", link.bits, points=points, **options)


def best_of_peer(batch_work, forms):
    """`batch_work(size)` handles one batch."""

    def run(work, size):
        with torch.no_grad():
            for _ in range(PEER_SAMPLES // size):
                work(size)

    works = [form(batch_work) for form in forms]
    runs = [partial(run, work, size) for work in works for size in PEER_BATCHES]
    return fastest(*(measure(each, PEER_SAMPLES, repeats=3) for each in runs))


def errors(link, forms):
    modem, trials = link.modem(as_codebook(sunflower(link.count))), 2**23
    run = partial(simulate, link, modem, SNR_DB, 0, min_errors=trials, max_trials=trials)
    ours = measure(run, trials)

    constellation = peer_constellation(link)
    source = SymbolSource(constellation=constellation, return_indices=True)
    channel, demapper = AWGN(), SymbolDemapper(constellation=constellation, hard_out=True)

    def count(size):
        sent, labels = source([size])
        return (demapper(channel(sent, VARIANCE), VARIANCE) != labels).sum()

    rates = f"SER {run().messages.sum() / trials:.3f} and {count(2**18) / 2**18:.3f}"
    work = f"Hard-decision Monte Carlo, {link.count} points"
    compare(work, ours, PEER, best_of_peer(count, forms), rates)


def llrs(link, forms):
    modem, count = link.modem(as_codebook(sunflower(link.count))), 2**21
    generator = np.random.default_rng(0)
    noise = generator.normal(0, float(VARIANCE / 2) ** 0.5, 2 * count).view(complex)
    received = (modem.modulate(generator.integers(link.count, size=count)) + noise).astype("c8")
    ours = measure(lambda: modem.llrs(received, float(VARIANCE)), count)

    demapper = Demapper("app", constellation=peer_constellation(link))
    tensor = torch.from_numpy(received)

    def demap(size):
        return demapper(tensor[:size], VARIANCE)

    gap = np.abs(demap(2**15).numpy().ravel() - modem.llrs(received[: 2**15], VARIANCE).ravel())
    work = f"Exact LLRs, {link.count} points"
    compare(work, ours, PEER, best_of_peer(demap, forms), f"equal within {gap.max():.0e}")


def training(link, forms):
    """The same decoder, batch, loss and optimiser. Ours includes its start and its validation."""
    method, peer_steps = Autoencoder(steps=1500), 100
    ours = measure(lambda: method.train(link, SNR_DB, 0), method.steps, repeats=3)

    constellation, channel = peer_constellation(link, normalize=True), AWGN()
    points = torch.nn.Parameter(torch.view_as_real(constellation()).clone())
    (width,) = method.hidden
    decoder = torch.nn.Sequential(
        torch.nn.Linear(2, width), torch.nn.ReLU(), torch.nn.Linear(width, link.count)
    )
    optimiser = torch.optim.Adam([points, *decoder.parameters()], 1e-3, fused=True)
    labels = torch.arange(method.batch_size) % link.count

    def loss(sent):
        logits = decoder(torch.view_as_real(channel(sent[labels], VARIANCE)))
        return torch.nn.functional.cross_entropy(logits / VARIANCE, labels)

    def run(loss):
        for _ in range(peer_steps):
            optimiser.zero_grad()
            constellation.points = torch.view_as_complex(points)
            loss(constellation()).backward()
            optimiser.step()

    theirs = fastest(*(measure(partial(run, form(loss)), peer_steps) for form in forms))
    work = f"Autoencoder steps, 2-{width}-{link.count}, batch {method.batch_size}"
    compare(work, ours, PEER, theirs)


if __name__ == "__main__":
    rows = {row.__name__: row for row in (errors, llrs, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(rows))
    parser.add_argument("--points", type=int, default=64)
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    arguments = parser.parse_args()
    forms = [lambda work: work] + [partial(torch.compile, dynamic=False)] * (not arguments.eager)
    for name in arguments.rows:
        rows[name](Link((arguments.points, 1, 2), Awgn()), forms)
