import jax.numpy as jnp
import numpy as np
import pytest

from linklearn.core.errors import MethodFailed
from linklearn.learning.batches import in_batches
from linklearn.learning.training import train

OPTIONS = {"steps": 400, "learning_rate": 0.05, "seed": 0}


def distance_to_three(value, key):
    return jnp.sum((value - 3) ** 2)


def test_training_finds_the_minimum():
    trained = train(jnp.zeros(2), distance_to_three, lambda x: distance_to_three(x, 0), **OPTIONS)
    np.testing.assert_allclose(trained.parameters, 3, atol=1e-2)
    assert trained.steps[[0, -1]].tolist() == [0, 400]


def test_the_best_validated_parameters_are_kept():
    trained = train(jnp.zeros(2), distance_to_three, lambda x: abs(x[0] - 1.5), **OPTIONS)
    assert abs(trained.parameters[0] - 1.5) == trained.losses.min() < 0.5


def test_a_loss_that_is_not_finite_fails():
    with pytest.raises(MethodFailed, match="diverged"):
        train(jnp.zeros(2), distance_to_three, lambda x: jnp.log(1 - x[0]), **OPTIONS)


@pytest.mark.parametrize("count", [1, 8, 21])
def test_batches_cover_every_sample_once(count):
    assert in_batches(np.negative, [np.arange(count)], 8).tolist() == [-n for n in range(count)]
