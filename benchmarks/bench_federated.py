"""FedAvg rounds against a plain PyTorch loop and against pfl, and the memory of 10,000 clients.

All three do the same work: a 32-64-256 network, 5 clipped SGD steps of 32 samples on each client,
with fresh noise and a fresh phase for every sample, and the estimation task's loss.
"""

import resource
import subprocess
import sys
from time import perf_counter

import numpy as np
from harness import compare, fastest, measure

from linklearn.core.units import format_bytes, format_seconds
from linklearn.federated.evaluation import federation_of
from linklearn.federated.setup import finished
from linklearn.federated.simulation import run_rounds
from linklearn.study.file import read_study

STEPS, BATCH, RATE = 5, 32, 0.1
SNR_RANGE_DB = -2, 22


def study(count, per_round, rounds, samples=100):
    return {
        "task": "federated",
        "methods": ["fedavg"],
        "rounds": rounds,
        "local_steps": STEPS,
        "estimator": {"use": "mlp", "hidden": [64], "batch_size": BATCH},
        "clients": {
            "count": count,
            "per_round": per_round,
            "samples": samples,
            "vary": {"delay_spread_ns": [30, 300]},
        },
        "channel": {"model": "tdl-c"},
        "grid": {"subcarriers": 128},
        "pilots": {"every": 8},
        "method": {
            "fedavg": {
                "optimiser": "sgd",
                "learning_rate": RATE,
                "constant_rate": True,
                "server": "average",
            }
        },
    }


def torch_model(network):
    import torch

    class Model(torch.nn.Sequential):
        def loss(self, channels):
            turns, places = torch.rand(2, BATCH, 1)
            truth = torch.view_as_real(channels * torch.exp(2j * torch.pi * turns))
            low, high = SNR_RANGE_DB
            snr_db = low + (strata + places) * ((high - low) / BATCH)
            clean = truth[:, ::8].reshape(BATCH, -1)
            observed = torch.addcmul(
                clean, torch.randn_like(clean), 10 ** (-snr_db / 20), value=0.5**0.5
            )
            errors = (self(observed) - truth.view(BATCH, -1)).square()
            return errors.view(4, -1).mean(1).log().mean()

        def metrics(self, channels):
            return {}

    strata = torch.arange(BATCH)[:, None]
    model = Model(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 256))
    for layer, weight in zip((model[0], model[2]), network.weights, strict=True):
        layer.weight.data = torch.tensor(np.asarray(weight).T.copy())
        layer.bias.data.zero_()
    return model


def vector_of(model):
    parts = [model[0].weight.T, model[2].weight.T, model[0].bias, model[2].bias]
    return np.concatenate([part.detach().numpy().ravel() for part in parts])


def with_torch(network, data, per_round, rounds):
    import torch

    model, generator = torch_model(network), np.random.default_rng(0)
    parameters = list(model.parameters())
    optimiser = torch.optim.SGD(parameters, RATE)
    for _ in range(rounds):
        start = [each.detach().clone() for each in parameters]
        total = [torch.zeros_like(each) for each in parameters]
        for client in generator.choice(len(data), per_round, replace=False):
            for rows in torch.randint(len(data[client]), (STEPS, BATCH)):
                optimiser.zero_grad()
                model.loss(data[client][rows]).backward()
                torch.nn.utils.clip_grad_norm_(parameters, 1.0)
                optimiser.step()
            with torch.no_grad():
                for each, first, summed in zip(parameters, start, total, strict=True):
                    summed.add_(each, alpha=1 / per_round)
                    each.copy_(first)
        for each, summed in zip(parameters, total, strict=True):
            each.data.copy_(summed)
    return vector_of(model)


def with_pfl(network, data, per_round, rounds):
    import torch
    from pfl.aggregate.simulate import SimulatedBackend
    from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
    from pfl.data import FederatedDataset, get_user_sampler
    from pfl.data.dataset import Dataset
    from pfl.hyperparam import NNEvalHyperParams, NNTrainHyperParams
    from pfl.model.pytorch import PyTorchModel

    def dataset(client):
        return Dataset([data[client][torch.randint(len(data[client]), (STEPS * BATCH,))]])

    model = torch_model(network)
    clients = FederatedDataset(dataset, get_user_sampler("random", list(range(len(data)))))
    FederatedAveraging().run(
        NNAlgorithmParams(rounds, rounds + 1, per_round, 0),
        SimulatedBackend(clients, None),
        PyTorchModel(model, torch.optim.SGD, torch.optim.SGD(model.parameters(), 1.0)),
        NNTrainHyperParams(
            local_num_epochs=1,
            local_learning_rate=RATE,
            local_batch_size=BATCH,
            local_max_grad_norm=1.0,
        ),
        NNEvalHyperParams(None),
        send_metrics_to_platform=False,
    )
    return vector_of(model)


def race(count, per_round, rounds):
    import torch

    read = read_study(study(count, per_round, rounds))
    federation = federation_of(read.task.setup, read.task.population(0), 0)
    method, untrained = read.methods["fedavg"], federation.setup.untrained({}, 0)
    data = [torch.view_as_complex(torch.tensor(own[:, 0, 0])) for own in federation.train]
    weights = {}

    def ours():
        _, server, clients = method.convene(federation)
        list(run_rounds(server, clients, rounds))
        weights["ours"] = server.weights

    def theirs(peer, threads):
        torch.set_num_threads(threads)
        arguments = untrained.weights, data, per_round, rounds
        return measure(lambda: weights.update({peer: peer(*arguments)}), rounds, repeats=2)

    def nmse_db(who):
        errors = federation.validation.errors(finished(untrained, weights[who]))
        return federation.validation.nmse_db(errors)[1]

    timing = measure(ours, rounds, repeats=15)
    for name, peer in {"PyTorch loop": with_torch, "pfl": with_pfl}.items():
        best = fastest(theirs(peer, 1), theirs(peer, 2))
        accuracy = f"NMSE {nmse_db('ours'):.2f} against {nmse_db(peer):.2f} dB"
        compare(f"FedAvg rounds, {per_round} of {count:,} clients", timing, name, best, accuracy)


def many_clients():
    """A whole study with the default network and 300 samples a client."""
    import linklearn

    tables = study(10_000, 100, 20, samples=300) | {"estimator": "mlp", "method": {}}
    tables |= {"grid": {"subcarriers": 64}, "pilots": {"every": 4}}
    tables["methods"] = ["fedavg", "scaffold"]
    start = perf_counter()
    linklearn.run(tables)
    seconds = perf_counter() - start
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"10,000 clients: {format_bytes(peak)} at the peak, {format_seconds(seconds)}")


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        many_clients()
    else:
        race(10, 10, 40)
        race(1000, 100, 4)
        if sys.argv[1:] != ["speed"]:  # a process of its own, so that the peak is its own
            subprocess.run([sys.executable, __file__, "memory"], check=True)
