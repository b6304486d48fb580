import jax
import jax.numpy as jnp
import numpy as np
import pytest

import linklearn
from linklearn.channels import Cdl, Grid, Noise, Spatial
from linklearn.estimation import LearnedLmmse, Pilots, fit
from linklearn.estimation.data import Data
from linklearn.estimation.spectral.dictionary import Dictionary
from linklearn.estimation.spectral.solver import refine
from linklearn.estimation.statistics import Statistics
from linklearn.learning.layers import Network
from linklearn.learning.pairs import from_pairs, to_pairs

COMB = {
    "task": "estimation",
    "channel": {"model": "tdl-c300"},
    "grid": {"subcarriers": 32},
    "pilots": {"every": 4},
    "samples": {"train": 10_000, "validation": 500, "test": 4000},
}


def test_a_linear_layer_converges_to_lmmse_and_no_network_beats_it(nmse):
    methods = {"linear": {"use": "mlp", "hidden": []}, "mlp": {"hidden": [32], "steps": 3000}}
    result = linklearn.run(
        COMB | {"snr_db": 10, "methods": ["lmmse", "linear", "mlp"], "method": methods}
    )
    assert nmse(result, "linear") == pytest.approx(nmse(result, "lmmse"), abs=0.03)
    assert result.verdict.sentence.startswith("Learning does not pay")


def test_a_network_beats_lmmse_in_impulsive_noise(nmse):
    study = COMB | {"noise": {"model": "impulsive"}, "methods": ["lmmse", "mlp", "genie"]}
    result = linklearn.run(study | {"method": {"mlp": {"steps": 3000}}})
    assert np.all(nmse(result, "mlp")[:2] < nmse(result, "lmmse")[:2] - 1)
    assert "Gaussian noise" in result.verdict.skipped["genie"]


def test_learned_lmmse_and_the_mixture_come_near_the_genie(nmse, tmp_path, noisy):
    study = {
        "task": "estimation",
        "methods": ["lmmse", "gmm", "learned-lmmse", "genie"],
        "method": {"learned-lmmse": {"iterations": 2, "steps": 400}, "gmm": {"components": 16}},
        "channel": {"model": "spatial", "antennas": 16},
        "samples": COMB["samples"],
    }
    result = linklearn.run(study, tmp_path / "out")
    assert not result.verdict.faults
    observed = noisy(np.ones((3, 16, 1, 1)), 0.1)
    for name in ("gmm", "learned-lmmse"):
        assert np.all(nmse(result, name) < nmse(result, "genie") + np.array([2.5, 1.2, 1.2]))
        loaded = linklearn.load(tmp_path / "out/models" / name)
        np.testing.assert_allclose(loaded(observed, 0.1), result.models[name](observed, 0.1), 1e-5)
    assert np.all(nmse(result, "learned-lmmse") < nmse(result, "lmmse") - 4)


def test_one_component_is_lmmse(nmse):
    result = linklearn.run(
        COMB | {"methods": ["lmmse", "gmm"], "method": {"gmm": {"components": 1}}}
    )
    np.testing.assert_allclose(nmse(result, "gmm"), nmse(result, "lmmse"), atol=0.005)


def test_lista_beats_lmmse_on_a_few_paths(nmse, tmp_path):
    study = COMB | {
        "snr_db": 15,
        "channel": {"model": "sparse", "paths": 2, "max_delay_ns": 7000},
        "grid": {"subcarriers": 64},
        "methods": ["lmmse", "lista", "genie"],
        "method": {"lista": {"steps": 400, "layers": 6}},
    }
    result = linklearn.run(study, tmp_path / "out")
    assert nmse(result, "genie") < nmse(result, "lista") < nmse(result, "lmmse") - 2
    assert linklearn.load(tmp_path / "out/models/lista")(np.ones((1, 1, 1, 16), complex)).size == 64


def test_a_diverged_training_is_reported_and_not_scored():
    method = {"mlp": {"hidden": [32], "steps": 50, "learning_rate": 1e9}}
    result = linklearn.run(COMB | {"methods": ["ls", "mlp"], "method": method})
    assert "diverged" in result.verdict.failed["mlp"]
    assert set(result.table["method"]) == {"ls"}


@pytest.mark.parametrize("subcarriers", [[0, 4, 8, 12], [0, 3, 4, 11]], ids=["comb", "uneven"])
def test_conjugate_gradients_reach_the_dense_lmmse_solution(subcarriers):
    grid = Grid(subcarriers=13, symbols=2)
    source = Cdl(model="cdl-a", delay_spread_ns=900, speed_m_s=90, array=[2, 2]).open(grid)
    layout = Pilots(subcarriers=subcarriers).on(source.axes)
    statistics = Statistics.of(Data(source, layout, Noise(), range(500), 0))
    dictionary = Dictionary.fit(statistics, layout, stationary=True)
    angles, modes, delays = dictionary.shape
    generator = np.random.default_rng(0)
    prior = generator.exponential(size=(angles, modes, 1, 1, delays)).astype(np.float32)
    observed = generator.normal(size=(1, *layout.shape, 2)) @ [1, 1j]

    @jax.jit
    def solve(observed):
        misfit = dictionary.analyse(dictionary.reduce(observed))
        solution, _ = refine(
            dictionary, 0 * misfit, misfit, 1 / prior, jnp.ones(()), 32, steady=False
        )
        return dictionary.expand(solution)

    # Expanding every unit coefficient gives the atoms as one dense matrix.
    units = np.eye(prior.size, dtype=np.float32).reshape(-1, angles, modes, delays)
    units = np.stack([units, 0 * units]).transpose(2, 3, 0, 1, 4)
    atoms = (
        from_pairs(jax.jit(lambda x: dictionary.expand(x))(units))
        .reshape(prior.size, -1)
        .astype(complex)
    )
    cross = (atoms[:, layout.flat_index].conj().T * prior.ravel()) @ atoms
    gain = np.linalg.solve(cross[:, layout.flat_index] + np.eye(layout.size), cross)
    estimates = from_pairs(solve(to_pairs(observed))).ravel()
    np.testing.assert_allclose(estimates, observed.ravel() @ gain, atol=2e-3)


def test_the_gradients_of_a_network_are_those_of_backpropagation_by_hand():
    network = Network.create([3, 5, 2], seed=0)
    inputs, targets = np.split(np.random.default_rng(1).normal(size=(7, 5)), [3], axis=1)
    gradient = jax.grad(lambda each: jnp.sum((each(inputs) - targets) ** 2) / 7)(network)
    first, last = map(np.asarray, network.weights)
    activations = np.maximum(inputs @ first, 0)
    errors = activations @ last - targets
    np.testing.assert_allclose(gradient.weights[1].T, 2 / 7 * errors.T @ activations, atol=5e-3)
    masked = errors @ last.T * (activations > 0)
    np.testing.assert_allclose(gradient.weights[0], 2 / 7 * inputs.T @ masked, atol=5e-3)


def test_rounding_errors_do_not_grow_in_the_solve(noisy):
    channel = Spatial(antennas=16)
    model = fit(LearnedLmmse(stages=1, steps=300), channel, samples=2000)
    observed = noisy(channel.sample(500), 0.01)
    first, second = (model(each, 0.01) for each in (observed, observed * (1 + 2e-7)))
    assert np.abs(first - second).max() < 1e-4
