"""Rounds on quadratic losses, whose answers are known in closed form."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from linklearn.core.units import format_bytes
from linklearn.federated.algorithms import FedAvg, FedProx, Scaffold
from linklearn.federated.client import Client
from linklearn.federated.messages import Traffic, decode, encode, fault_of, size_bytes
from linklearn.federated.server import Server
from linklearn.federated.simulation import drift, run_rounds
from linklearn.federated.trainer import Trainer


class Quadratic(eqx.Module):
    """Client k has the gradient curvature[k] · w + slope[k], small enough never to be clipped."""

    curvature: np.ndarray
    slope: np.ndarray

    def __call__(self, weights, key, rows):
        return jnp.sum((self.curvature[rows[0]] * weights / 2 + self.slope[rows[0]]) * weights)


CURVATURE = np.array([[1.0, 0.2], [0.3, 0.9], [0.1, 0.5]], np.float32)
SLOPE = np.array([[0.1, -0.2], [-0.2, 0.1], [0.05, 0.2]], np.float32)
SHARES = np.array([0.6, 0.3, 0.1])
CURVED, FLAT = Quadratic(CURVATURE, SLOPE), Quadratic(0 * CURVATURE, SLOPE)
OPTIMUM = -(SHARES @ SLOPE) / (SHARES @ CURVATURE)
PLAIN = {
    "rounds": 1,
    "local_steps": 5,
    "optimiser": "sgd",
    "learning_rate": 0.1,
    "constant_rate": True,
    "server": "average",
    "server_rate": 1.0,
}


def convene(loss, kind=FedAvg, shares=SHARES, per_round=None, **options):
    rules, start = kind(**PLAIN | options), np.zeros(loss.slope.shape[1], np.float32)
    trainer = Trainer(loss, start, rules.optimiser)
    clients = [Client(rules, trainer, range(k, k + 1), k) for k in range(len(shares))]
    return Server(rules, start, shares, per_round or len(shares), 0, Traffic()), clients


def trained(loss, kind=FedAvg, *, dropout=0, **options):
    server, clients = convene(loss, kind, **options)
    list(run_rounds(server, clients, clients[0].rules.rounds, dropout))
    return server


def central_step(rate):
    return -rate * (SHARES @ SLOPE)


@pytest.mark.parametrize(("per_round", "expected"), [(10, 16_000_000), (3, 4_800_000)])
def test_bytes_of_5000_parameters_over_80_rounds(per_round, expected):
    loss = Quadratic(*np.zeros((2, 10, 5000), np.float32))
    server = trained(loss, shares=np.full(10, 0.1), per_round=per_round, rounds=80, local_steps=1)
    assert size_bytes(server.request) == 20_000
    assert server.traffic == Traffic(expected, expected)
    assert format_bytes(expected) == f"{expected / 1e6:g} MB"


def test_scaffold_doubles_the_bytes_both_ways():
    assert trained(CURVED).traffic == Traffic(24, 24)
    assert trained(CURVED, Scaffold).traffic == Traffic(48, 48)


@pytest.mark.parametrize("steps", [1, 4, 20])
def test_with_constant_gradients_a_round_is_one_central_step(steps):
    weights = trained(FLAT, local_steps=steps).weights
    np.testing.assert_allclose(weights, central_step(steps * 0.1), rtol=1e-4)


def test_with_curved_unlike_losses_the_gap_and_the_drift_grow_with_the_steps():
    gaps = [
        np.linalg.norm(trained(CURVED, local_steps=steps).weights - central_step(steps * 0.1))
        for steps in (1, 2, 5, 20)
    ]
    assert gaps[0] < 1e-7
    assert np.all(np.diff(gaps) > 0)
    steps, distances = drift(*convene(CURVED), 0)
    ends = -SLOPE / CURVATURE * (1 - (1 - 0.1 * CURVATURE) ** steps[:, None, None])
    np.testing.assert_allclose(distances, np.sqrt(ends.var(axis=1).sum(axis=1)), rtol=1e-4)


def test_fedprox_clients_solve_the_proximal_problem():
    weights = trained(CURVED, FedProx, mu=2.0, local_steps=200).weights
    np.testing.assert_allclose(weights, SHARES @ (-SLOPE / (CURVATURE + 2)), rtol=1e-4)


@pytest.mark.parametrize("options", [{}, {"per_round": 2}, {"upload_bits": 8}, {"dropout": 0.3}])
def test_scaffold_reaches_the_optimum_that_fedavg_misses(options):
    options |= {"rounds": 120, "local_steps": 10}
    assert np.abs(trained(CURVED, Scaffold, **options).weights - OPTIMUM).max() < 1e-4
    assert np.abs(trained(CURVED, **options).weights - OPTIMUM).max() > 3e-3


@pytest.mark.parametrize(
    ("server", "expected"),
    [("momentum", 2.7 * central_step(0.5)), ("adam", 2 * np.sign(central_step(1)))],
)
def test_server_optimisers_over_two_rounds(server, expected):
    np.testing.assert_allclose(trained(FLAT, server=server, rounds=2).weights, expected, rtol=1e-3)


@pytest.mark.parametrize("keep_moments", [False, True])
def test_no_optimiser_state_passes_between_clients(keep_moments):
    def second_reply_of_client_0(order):
        server, clients = convene(CURVED, optimiser="adam", keep_moments=keep_moments, rounds=2)
        for client in order:
            clients[client].update(server.request, 0)
        return clients[0].update(server.request, 1)["change"]

    alone = second_reply_of_client_0([0])
    np.testing.assert_array_equal(second_reply_of_client_0([1, 0, 2]), alone)
    assert np.array_equal(second_reply_of_client_0([]), alone) != keep_moments


@pytest.mark.parametrize("bits", [8, 32])
def test_a_client_that_diverges_is_left_out_and_counted(bits):
    broken = Quadratic(CURVATURE, SLOPE * np.array([[1], [1], [np.nan]], np.float32))
    server = trained(broken, rounds=3, upload_bits=bits)
    assert server.faults == {"NaN or infinity": 3}
    without = trained(CURVED, shares=SHARES[:2], rounds=3, upload_bits=bits)
    np.testing.assert_array_equal(server.weights, without.weights)


def test_a_round_without_a_usable_reply_changes_nothing():
    server, _ = convene(CURVED)
    server.aggregate([0, 1, 2], [None, {"change": np.ones(3, np.float32)}, {}])
    assert not server.weights.any()
    assert server.faults == {"nothing": 2, "a wrong shape": 1}
    assert server.traffic == Traffic(12, 24)


def test_a_client_that_drops_out_costs_only_its_download():
    server = trained(CURVED, rounds=100, dropout=0.25)
    assert 50 < server.faults["nothing"] < 100
    assert server.traffic == Traffic(8 * (300 - server.faults["nothing"]), 8 * 300)


@given(st.integers(1, 30), st.integers(1, 30))
def test_clients_take_turns_evenly(count, per_round):
    per_round, start = min(count, per_round), np.zeros(1, np.float32)
    server = Server(FedAvg(**PLAIN), start, np.ones(count), per_round, 0, Traffic())
    cohorts = [server.pick() for _ in range(20)]
    assert {len(set(cohort)) for cohort in cohorts} == {per_round}
    assert np.ptp(np.bincount(np.ravel(cohorts), minlength=count)) <= 1


@given(arrays(np.float32, st.integers(1, 700), elements=st.floats(-1e6, 1e6, width=32)))
def test_eight_bits_are_within_half_a_level(vector):
    message = encode("change", vector, 8)
    assert size_bytes(message) == len(vector) + 4 * -(-len(vector) // 256)
    assert fault_of(message, encode("change", np.zeros_like(vector), 8)) is None
    assert np.abs(decode("change", message) - vector).max() <= np.abs(vector).max() / 253 + 1e-38
