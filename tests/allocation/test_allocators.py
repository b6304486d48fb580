"""Each allocator against theory or a slow, independent version."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linklearn.allocation.exhaustive import ExhaustiveAllocator
from linklearn.allocation.full_power import FullPowerAllocator
from linklearn.allocation.graph import GraphNetwork, graph_parameters
from linklearn.allocation.graph_net import GraphAllocator
from linklearn.allocation.greedy import GreedyAllocator
from linklearn.allocation.problems import Layout, Rayleigh
from linklearn.allocation.rates import sum_rate
from linklearn.allocation.wmmse import WmmseAllocator
from linklearn.core.errors import InputError

GRAPH = GraphAllocator(network=GraphNetwork.create(layers=3, hidden=8, candidates=4, seed=0))
ALLOCATORS = [WmmseAllocator(), GreedyAllocator(), ExhaustiveAllocator(), GRAPH]


@st.composite
def networks(draw, links=None):
    """Three gain matrices at some SNR, and link weights."""
    links, seed = links or draw(st.integers(1, 7)), draw(st.integers(0, 10_000))
    gains = Rayleigh(links=links).sample(3, seed) * 10 ** draw(st.floats(-1, 3))
    uneven = np.random.default_rng(seed).uniform(0.5, 2, links)
    return gains, uneven if draw(st.booleans()) else np.ones(links)


def rates_of(gains, patterns, weights):
    """Of several allocations on one network."""
    return sum_rate(np.broadcast_to(gains, (len(patterns), *gains.shape)), patterns, weights)


def test_the_sum_rate_reads_rows_as_receivers():
    gains = np.array([[[3.0, 4.0], [0.0, 14.0]]])
    assert sum_rate(gains, np.array([[1.0, 0.5]]), [2, 1]) == pytest.approx(2 * 1 + 3)


def textbook_wmmse(gains, weights, iterations):
    direct, amplitudes = np.sqrt(np.diag(gains)), np.ones(len(gains))
    for _ in range(iterations):
        receivers = direct * amplitudes / (1 + gains @ amplitudes**2)
        precisions = weights / (1 - receivers * direct * amplitudes)
        amplitudes = precisions * receivers * direct / (gains.T @ (precisions * receivers**2))
        amplitudes = np.minimum(amplitudes, 1)
    return amplitudes**2


@given(networks())
def test_wmmse_is_the_three_textbook_updates(case):
    gains, weights = case
    expected = [textbook_wmmse(each.astype(float), weights, 8) for each in gains]
    for copies in (1, 100):  # alone, and in lanes
        found = WmmseAllocator(iterations=8, tolerance=0)(np.tile(gains, (copies, 1, 1)), weights)
        np.testing.assert_allclose(found, np.tile(expected, (copies, 1)), atol=1e-3)


def test_wmmse_stops_where_a_thousand_textbook_iterations_end():
    gains = 100 * Layout(links=9).sample(400)  # more networks than lanes
    powers = WmmseAllocator()(gains)
    expected = np.array([textbook_wmmse(each.astype(float), 1, 1000) for each in gains[::25]])
    found, wanted = (sum_rate(gains[::25], each).mean() for each in (powers[::25], expected))
    assert found == pytest.approx(wanted, 1e-3)
    np.testing.assert_allclose(WmmseAllocator()(gains[::-1])[::-1], powers, atol=1e-3)


@given(networks())
def test_exhaustive_finds_the_best_pattern(case):
    gains, weights = case
    patterns = np.array(list(product([0.0, 1.0], repeat=len(weights))))
    best = [rates_of(each, patterns, weights).max() for each in gains]
    np.testing.assert_allclose(
        sum_rate(gains, ExhaustiveAllocator()(gains, weights), weights), best
    )


@given(networks())
def test_no_single_flip_improves_on_greedy(case):
    gains, weights = case
    powers = GreedyAllocator()(gains, weights)
    for own, pattern, rate in zip(gains, powers, sum_rate(gains, powers, weights), strict=True):
        assert rates_of(own, abs(pattern - np.eye(len(pattern))), weights).max() <= rate * (
            1 + 1e-6
        )


@pytest.mark.parametrize(
    ("links", "rates"), [(10, (1.426, 2.819, 2.876)), (20, (1.432, 3.641, 3.719))]
)
def test_baselines_give_the_published_rates(links, rates):
    gains = Rayleigh(links=links).sample(5000)
    models = FullPowerAllocator(), WmmseAllocator(), GreedyAllocator()
    np.testing.assert_allclose([sum_rate(gains, m(gains)).mean() for m in models], rates, atol=0.04)


@given(networks(links=6), st.permutations(range(6)))
def test_renumbering_the_links_renumbers_the_graph_network(case, order):
    gains, weights = case
    renumbered = GRAPH(gains[:, order][:, :, order], weights[order])
    np.testing.assert_allclose(renumbered, GRAPH(gains, weights)[:, order], atol=2e-3)


def test_the_planned_parameters_are_those_of_the_graph_network():
    assert GRAPH.num_parameters == graph_parameters(layers=3, hidden=8, candidates=4)


@pytest.mark.parametrize("model", ALLOCATORS, ids=lambda model: type(model).__name__)
def test_extreme_gains_give_valid_powers(model):
    base = Rayleigh(links=6).sample(1)[0]
    gains = np.array([0 * base, 1e-30 * base, 1e13 * base, np.diag(np.diag(base))])
    powers = model(gains)
    assert ((powers >= 0) & (powers <= 1)).all()
    assert model(gains[:0]).shape == (0, 6)


def test_layout_gains_follow_the_path_loss():
    fixed = Layout(links=4, distance_m=(10, 30), path_loss_exponent=2, shadowing_db=0, fading=False)
    distances = 20 / np.sqrt(np.einsum("nkk->nk", fixed.sample(2000)))
    assert [distances.min(), distances.mean(), distances.max()] == pytest.approx([10, 20, 30], 0.02)
    shadowed = Layout(links=4, distance_m=20, shadowing_db=6, fading=False).sample(2000)
    assert np.std(10 * np.log10(np.einsum("nkk->nk", shadowed))) == pytest.approx(6, 0.03)


@pytest.mark.parametrize(
    ("gains", "weights", "message"),
    [
        (np.ones((2, 3, 4)), None, r"square matrices.*\(2, 3, 4\)"),
        (-np.ones((2, 3, 3)), None, "not negative or in dB, got -1"),
        (np.full((2, 3, 3), np.nan), None, "must be finite"),
        (np.ones((2, 3, 3), complex), None, "not amplitudes"),
        (np.ones((2, 3, 3)), [1, 2], "one value for each of the 3 links"),
        (np.ones((2, 3, 3)), [1, -2, 1], "not negative"),
    ],
)
def test_models_refuse_bad_input(gains, weights, message):
    with pytest.raises(InputError, match=message):
        WmmseAllocator()(gains, weights)
