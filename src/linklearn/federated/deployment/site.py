"""A site: it answers the server's letters from its own file, and opens no other."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from linklearn.core.errors import InputError, suggest
from linklearn.core.seeds import derive_seed
from linklearn.estimation.calibration import Calibration
from linklearn.federated.client import Client, client_seed
from linklearn.federated.clients import Clients
from linklearn.federated.deployment.job import Job, Letter
from linklearn.federated.messages import Message
from linklearn.federated.rosters import Recorded
from linklearn.federated.scoring import HeldOut
from linklearn.federated.setup import finished
from linklearn.learning.compilation import cache_compilations

SUMMARY = "summary "
"""Starts the name of each array of the pooled summary, which a site is sent once and keeps."""


def answer(letter: Letter, file: Path, name: str, state: dict[str, np.ndarray]) -> Letter:
    """Replies to a greeting, a round or the final assessment.

    Args:
        state: All that the site keeps between letters, since each may get a process of its own.
    """
    cache_compilations()
    header, job = letter.header, Job.from_table(letter.header["job"])
    if name not in job.sites:
        raise InputError(f"the study has no site named {name!r}; {suggest(name, job.sites)}")
    task, number = job.task, job.sites.index(name)
    limit = task.clients.samples and (int(task.clients.sample_counts(len(job.sites))[number]),)
    roster = Recorded.of(Clients(files=(file,), samples=limit), task.channel, task.grid)
    if header["step"] == "greet":
        return _introduce(job, roster, name)

    setup = task.setup_for(roster.axes, np.array(header["counts"]), header["power"], False)
    own = replace(roster, power=setup.power).population(job.seed)
    state |= {key: array for key, array in letter.arrays.items() if key.startswith(SUMMARY)}
    summary = {key.removeprefix(SUMMARY): state[key] for key in state if key.startswith(SUMMARY)}
    filter = setup.untrained(summary, job.seed)
    if header["step"] == "train":
        rules = job.method.completed(setup)
        trainer = setup.trainer(filter, own.train.pool, rules.optimiser)
        memory = {key: state[key] for key in state if not key.startswith(SUMMARY)}
        client = Client(rules, trainer, own.train.rows(0), client_seed(job.seed, number), memory)
        reply = client.update(letter.arrays, header["round"])
        state |= {key: np.asarray(array) for key, array in client.memory.items()}
        return Letter(arrays=reply)

    trained = finished(filter, letter.arrays["weights"])
    test = HeldOut(setup, own.test, derive_seed(job.seed, "test", number))
    calibration = Calibration.measure(trained, setup.data(own.validation.channels), setup.snr_db)
    return Letter(arrays=assessment(test.nmse_db(test.errors(trained)), calibration))


def assessment(nmse_db: np.ndarray, calibration: Calibration) -> Message:
    profiles = {f"profile {axis}": each for axis, each in enumerate(calibration.profiles_db)}
    return {"nmse_db": nmse_db, "lines": calibration.lines, **profiles}


def _introduce(job: Job, roster: Recorded, name: str) -> Letter:
    """The summary is on the site's own scale, since the common one is not yet known."""
    count = int(roster.sizes[0, 0])
    setup = job.task.setup_for(roster.axes, np.full(len(job.sites), count), roster.power, False)
    header = {"name": name, "count": count, "power": roster.power, "axes": asdict(roster.axes)}
    summary = setup.summary(roster.population(job.seed).train.channels)
    return Letter(header | {"remarks": list(roster.remarks)}, summary)
