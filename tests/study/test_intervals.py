import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from linklearn.core.scores import NMSE, Metric, Score
from linklearn.study.intervals import difference, interval

MEAN, RATE = Metric("mean", "mean"), Metric("rate", "rate", kind="rate")


def units(values, weight=1.0):
    return Score("mean", np.asarray(values, float), np.full(len(values), weight))


@pytest.mark.parametrize("count", [3, 10, 200])
def test_one_seed_gives_students_interval_over_the_units(count):
    values = np.random.default_rng(count).normal(5, 2, count)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    found = interval(MEAN, [units(values)])
    assert found.value == pytest.approx(values.mean())
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.04)


def test_units_without_energy_leave_the_interval_finite():
    energies = np.array([0, 0, 0, 0, 1.0, 2.0])
    low, high = (Score(NMSE.name, energies * errors, energies) for errors in (0.1, np.arange(6)))
    found = difference(NMSE, [high], [low])
    assert found.low < found.value < found.high


def test_exact_scores_give_students_interval_over_the_seeds():
    values = [1.0, 1.4, 0.7, 1.1]
    found = interval(MEAN, [Score.exact("mean", value) for value in values])
    assert found[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_equal_exact_scores_have_no_width():
    value, low, high = interval(MEAN, [Score.exact("mean", 0.1)] * 3)
    assert low == value == high


@pytest.mark.parametrize(("errors", "trials"), [(0, 1000), (3, 1000), (1000, 1000)])
def test_a_rate_gets_at_least_the_binomial_interval(errors, trials):
    expected = stats.binomtest(errors, trials).proportion_ci()
    found = interval(RATE, [units([errors], trials)])
    assert found[1:] == pytest.approx(tuple(expected))


def test_errors_in_bursts_widen_a_rate():
    bursts = interval(RATE, [units([50, 50] + [0] * 98, 100)])
    assert bursts.high > 1.5 * stats.binomtest(100, 10_000).proportion_ci().high


def test_nmse_intervals_cover_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        score = Score("nmse_db", 0.1 * rng.gamma(8, size=30), rng.gamma(8, size=30))
        _, low, high = interval(NMSE, [score])
        covered += low <= -10 <= high
    assert 0.92 <= covered / 400 <= 0.98


def test_intervals_cover_both_the_seeds_and_the_test_data():
    rng, covered = np.random.default_rng(1), 0
    for _ in range(300):
        data = rng.normal(size=25)
        _, low, high = interval(MEAN, [units(data + rng.normal(0, 0.45)) for _ in range(5)])
        covered += low <= 0 <= high
    assert 0.93 <= covered / 300 <= 0.995


def test_pairing_removes_the_noise_that_methods_share():
    rng = np.random.default_rng(2)
    shared, own = rng.normal(0, 10, 100), rng.normal(0.5, 0.1, 100)
    expected = stats.ttest_rel(shared + own, shared).confidence_interval()
    found = difference(MEAN, [units(shared + own)], [units(shared)])
    assert found[1:] == pytest.approx(tuple(expected), abs=0.001)


@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(1e-9, 1e9))
def test_differences_are_antisymmetric_and_free_of_scale(seed, count, scale):
    errors, others, energies = np.random.default_rng(seed).gamma(2, size=(3, count))
    one, other = [Score("nmse_db", errors, energies)], [Score("nmse_db", others, energies)]
    scaled = [Score("nmse_db", scale * errors, scale * energies)]
    value, low, high = difference(NMSE, one, other)
    assert difference(NMSE, other, one) == pytest.approx((-value, -high, -low))
    assert difference(NMSE, scaled, other) == pytest.approx((value, low, high), abs=1e-9)
