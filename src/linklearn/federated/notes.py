"""The sentences of a federated report."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from linklearn.core.findings import Findings
from linklearn.core.scores import NMSE
from linklearn.core.units import format_bytes
from linklearn.federated.messages import Fault
from linklearn.federated.rosters import AbstractRoster, Recorded
from linklearn.federated.server import describe_faults
from linklearn.federated.setup import Setup

_NAMED_CLIENTS = 30


def set_up(setup: Setup, roster: AbstractRoster) -> list[str]:
    train, validation, test = map(_span, roster.sizes.T)
    notes = [
        f"Each client has {train} training, {validation} validation and {test} test samples. "
        f"Unless a method sets its own, there are {setup.rounds:,} rounds, in each of which "
        f"{setup.per_round:,} of the {setup.num_clients:,} clients take {setup.local_steps:,} "
        f"steps on batches of {setup.estimator.batch_size}.",
        "SNR is per element, against the mean power of all clients. NMSE is total error over "
        "total energy on all their test samples, with the same noise for every method. The worst "
        "client is the worst on its test samples, so with few of them it looks worse than it is.",
        "Bytes are those of the arrays sent in training, summed over the clients; 1 MB is "
        "1,000,000 bytes. Headers, scoring and handing out the final model are not counted.",
        "Federation keeps channels where they are, but it is no privacy guarantee: updates and "
        "covariances can reveal much about them.",
    ]
    if isinstance(roster, Recorded):
        names = ", ".join(f"{n}: {name}" for n, name in enumerate(roster.names[:_NAMED_CLIENTS]))
        notes.append(
            f"Clients are numbered in order ({names}{', …' * (len(roster.names) > _NAMED_CLIENTS)}"
            "). Each holds out whole groups or contiguous blocks of its own rows. Measured "
            "channels hold noise of their own, which limits NMSE at high SNR."
        )
    return notes


def remarks(findings: Findings, snr_db: Sequence[float]) -> list[str]:
    """The updates that were left out, and what federating costs against pooling the data."""
    federated = {
        name: own["replies"] for name, own in findings.exhibits.items() if "replies" in own
    }
    sentences = []
    for name, replies in federated.items():
        faults: Counter[Fault] = Counter(dict(zip(get_args(Fault), replies[1:], strict=True)))
        if faults.total():
            sentences.append(f"{name}: {describe_faults(faults, replies.sum())}.")
    if federated and "central" in findings.exhibits:

        def gaps_db(name: str) -> np.ndarray:
            own, central = (
                [findings.value(method, NMSE.name, snr_db=snr) for snr in snr_db]
                for method in (name, "central")
            )
            return np.subtract(own, central)

        best = min(federated, key=lambda name: findings.exhibits[name]["validation_db"].mean())
        own, central = (findings.value(name, "uplink_bytes") for name in (best, "central"))
        ends = dict.fromkeys(f"{gap:+.2f}" for gap in (gaps_db(best).min(), gaps_db(best).max()))
        sentences.append(
            f"The NMSE of {best}, the best federated method, is {' to '.join(ends)} dB from "
            f"central's. It uploads {format_bytes(own)}, and the channels themselves are "
            f"{format_bytes(central)}."
        )
    return sentences


def _span(counts: np.ndarray) -> str:
    return " to ".join(f"{end:,}" for end in dict.fromkeys((counts.min(), counts.max())))
