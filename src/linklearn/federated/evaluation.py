"""Fits a method, scores it on every client, and builds the model to hand over."""

from dataclasses import asdict
from time import perf_counter

import numpy as np

from linklearn.core.findings import Cost
from linklearn.core.scores import NMSE, Curve, Score
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Outcome
from linklearn.estimation.evaluation import finish, latency
from linklearn.federated.method import AbstractFederated, Federation
from linklearn.federated.population import Population
from linklearn.federated.scoring import HeldOut
from linklearn.federated.setup import Setup
from linklearn.learning.compilation import cache_compilations, on_device


def federation_of(setup: Setup, population: Population, seed: int) -> Federation:
    validation = HeldOut(setup, population.validation, derive_seed(seed, "validation"))
    return Federation(setup, population.train, validation, seed)


def evaluate(method: AbstractFederated, setup: Setup, population: Population, seed: int) -> Outcome:
    """Only a filter that all clients share is handed over."""
    cache_compilations()
    federation = federation_of(setup, population, seed)
    test, validation = (
        HeldOut(setup, population.test, derive_seed(seed, "test")),
        federation.validation,
    )

    start, scoring_s, errors = perf_counter(), 0.0, []
    fitted = method.fit(federation)
    for client, filter in fitted.by_client():
        scoring_s -= perf_counter()
        filter = on_device(filter)
        errors.append([each.errors(filter, client) for each in (test, validation)])
        scoring_s += perf_counter()
    training_s = perf_counter() - start - scoring_s
    tested, validated = map(np.hstack, zip(*errors, strict=True))

    training = federation.training(population.train.channels)
    assert training.validation
    model = finish(filter, training, training.validation) if client is None else None
    cost = Cost(
        filter.num_parameters, filter.flops, latency(filter, training.validation), training_s
    )
    traffic = [Score.exact(name, count) for name, count in asdict(fitted.traffic).items()]
    by_client = [
        Curve(NMSE.name, "client", np.arange(setup.num_clients), values, {"snr_db": snr_db})
        for snr_db, values in zip(setup.snr_db, test.by_client_db(tested), strict=True)
    ]
    exhibits = {
        "validation_db": validation.nmse_db(validated),
        "by_client_db": test.by_client_db(tested),
        **{f"trait {key}": values for key, values in population.traits.items()},
    }
    return Outcome(
        [*test.scores(tested), *test.worst(tested), *traffic],
        validation.scores(validated),
        model,
        cost,
        [*fitted.curves, *by_client],
        {**exhibits, **fitted.exhibits},
    )
