"""Runs federated rounds in this process, with the clients of a round side by side on the cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from linklearn.core.progress import track
from linklearn.core.seeds import derive_seed
from linklearn.core.threads import usable_cores
from linklearn.federated.client import Client
from linklearn.federated.messages import Message
from linklearn.federated.server import Server

_PROBED_CLIENTS = 6


def run_rounds(
    server: Server, clients: Sequence[Client], rounds: int, dropout: float = 0, seed: int = 0
) -> Iterator[int]:
    """Yields the number of rounds done, after each."""
    generator = np.random.default_rng(derive_seed(seed, "dropouts"))

    def reply(request: Message, round: int, client: int, luck: float) -> Message | None:
        return None if luck < dropout else clients[client].update(request, round)

    # Two threads for each core keep it busy while one of them is in Python.
    with ThreadPoolExecutor(2 * len(usable_cores())) as pool:
        for round in track(range(rounds), "rounds"):
            cohort = server.pick()
            ask = partial(reply, server.request, round)
            server.aggregate(cohort, pool.map(ask, cohort, generator.random(len(cohort))))
            yield round + 1


def drift(server: Server, clients: Sequence[Client], round: int) -> tuple[np.ndarray, np.ndarray]:
    """Numbers of local steps, and how far apart they would carry the clients in this round.

    The distance is the RMS over some clients of ‖weights − their mean‖. No state changes.
    """
    probed = clients[:: -(-len(clients) // _PROBED_CLIENTS)]
    stretch = probed[0].rules.stretch(round)
    # A long probe could run past the end of the schedule, so all keep the rate of its middle.
    rate = stretch.learning_rate / (1 if stretch.constant_rate else 2)
    steps = np.unique(np.geomspace(1, 2 * (stretch.last - stretch.first), 6).round().astype(int))
    distances = []
    for count in steps:
        probe = stretch._replace(last=stretch.first + count, learning_rate=rate, constant_rate=True)
        changes = np.array([client.train(server.request, probe).change for client in probed])
        distances.append(np.sqrt(changes.var(axis=0).sum()))
    return steps, np.array(distances)
