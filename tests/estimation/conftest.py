import numpy as np
import pytest

from linklearn.channels import Grid, Tdl


@pytest.fixture(scope="session")
def capture():
    """Channels as a capture holds them: (sample, subcarrier), in arbitrary units."""
    channel = Tdl(model="tdl-a", delay_spread_ns=[100, 1000])
    return 700 * channel.sample(600, Grid(subcarriers=32))[:, 0, 0].astype(complex)


@pytest.fixture
def noisy():
    def add(values, variance):
        noise = np.random.default_rng(0).normal(size=(*values.shape, 2)) @ [1, 1j]
        return values + (variance / 2) ** 0.5 * noise

    return add


@pytest.fixture
def nmse():
    """The NMSE of one method at each SNR of a result."""

    def of(result, method, metric="nmse_db"):
        rows = result.table.query("method == @method and metric == @metric")
        return rows["value"].to_numpy()

    return of
