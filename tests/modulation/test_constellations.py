"""Families, receivers and measurements, against closed forms and plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from linklearn.core.errors import InputError
from linklearn.modulation import audit, families
from linklearn.modulation.channels import Awgn, PhaseNoise, Rapp, Rayleigh
from linklearn.modulation.codebooks import as_codebook, label_bits, min_distance_sq, normalised
from linklearn.modulation.gain import snr_gain
from linklearn.modulation.goal import Goal
from linklearn.modulation.information import information
from linklearn.modulation.labelling import labelled
from linklearn.modulation.link import Link
from linklearn.modulation.metrics import GMI, SER, Meter
from linklearn.modulation.simulation import simulate

Q = stats.norm.sf
TRIALS = 400_000


def link_and_modem(points, channel=None, power_limit="mean"):
    codebook = as_codebook(points)
    link = Link(codebook.shape, channel or Awgn(), power_limit)
    return link, link.modem(link.full_power(codebook))


def error_rates(points, snr_db, channel=None):
    link, modem = link_and_modem(points, channel)
    trials, messages, bits = simulate(link, modem, snr_db, 1, min_errors=TRIALS, max_trials=TRIALS)
    assert trials.sum() == TRIALS
    return messages.sum() / TRIALS, bits.sum() / TRIALS / np.log2(len(points))


def near(rate):
    return pytest.approx(rate, abs=4 * (rate / TRIALS) ** 0.5)


def random_points(count, seed):
    return np.random.default_rng(seed).standard_normal(2 * count).view(complex)


@pytest.mark.parametrize(("bits", "snr_db"), [(2, 6), (3, 12), (4, 13), (6, 19), (8, 26)])
def test_qam_symbol_errors_match_the_closed_form(bits, snr_db):
    wide, high = 2 ** (bits - bits // 2), 2 ** (bits // 2)
    tail = Q(np.sqrt(6 * 10 ** (snr_db / 10) / (wide**2 + high**2 - 2)))
    expected = 1 - (1 - 2 * (1 - 1 / wide) * tail) * (1 - 2 * (1 - 1 / high) * tail)
    assert error_rates(families.rectangular_qam(bits), snr_db)[0] == near(expected)


def test_gray_16_qam_bit_errors_match_the_closed_form():
    d = np.sqrt(10 / 5)
    expected = (3 * Q(d) + 2 * Q(3 * d) - Q(5 * d)) / 4
    assert error_rates(families.rectangular_qam(4), 10)[1] == near(expected)


@pytest.mark.parametrize(("count", "snr_db"), [(2, 4), (3, 6), (8, 12), (32, 22)])
def test_psk_symbol_errors_match_craigs_integral(count, snr_db):
    exponent = 10 ** (snr_db / 10) * np.sin(np.pi / count) ** 2
    area = integrate.quad(lambda t: np.exp(-exponent / np.sin(t) ** 2), 0, np.pi - np.pi / count)
    assert error_rates(families.psk(count), snr_db)[0] == near(area[0] / np.pi)


def test_bpsk_errors_under_fading_match_the_closed_form():
    assert error_rates(families.psk(2), 10, Rayleigh())[0] == near((1 - np.sqrt(10 / 11)) / 2)


def test_a_run_stops_once_it_has_enough_errors():
    link, modem = link_and_modem(families.psk(4))
    counts = simulate(link, modem, 9, 0, min_errors=1000, max_trials=10**9)
    assert 1000 <= counts.messages.sum() < 2500


@pytest.mark.parametrize(
    ("bits", "snr_db", "published"),
    [(6, 12, 3.7798), (6, 15, 4.6780), (6, 16, 4.9605), (8, 16, 4.9084), (8, 20, 6.2441)],
)
def test_the_gmi_of_gray_qam_is_the_published_one(bits, snr_db, published):
    mi, gmi = information(Awgn(), as_codebook(families.rectangular_qam(bits)), snr_db)
    assert gmi == pytest.approx(published, abs=1e-4)
    assert gmi <= mi <= Awgn().capacity_bits(10 ** (snr_db / 10))


@pytest.mark.parametrize("channel", [Rayleigh(), PhaseNoise(std_deg=12), Rapp()], ids=str)
def test_quadrature_agrees_with_an_independent_simulation(channel):
    link, modem = link_and_modem(families.rectangular_qam(4), channel)
    generator, count, variance = np.random.default_rng(0), 100_000, 0.05
    labels = generator.integers(16, size=count)
    sent, variances = modem.modulate(labels), np.full(count, variance)
    if isinstance(channel, Rayleigh):
        variances /= generator.exponential(size=count)
    elif isinstance(channel, PhaseNoise):
        sent = sent * np.exp(1j * generator.vonmises(0, modem.receiver.concentration, count))
    else:
        sent = sent / (1 + np.abs(sent) ** 4) ** 0.25
    llrs = modem.llrs(sent + np.sqrt(variances / 2) * random_points(count, 1), variances)
    lost = np.logaddexp(0, (1 - 2 * label_bits(16)[labels]) * llrs).sum(axis=1) / np.log(2)
    gmi = information(channel, link.arriving(modem), -10 * np.log10(variance)).gmi_bits
    assert gmi == pytest.approx(4 - lost.mean(), abs=4 * stats.sem(lost))


def test_the_phase_noise_receiver_integrates_over_the_angle():
    _, modem = link_and_modem(random_points(4, 0), PhaseNoise(std_deg=15))
    received, angles = random_points(20, 1), np.linspace(-np.pi, np.pi, 2000, endpoint=False)
    density = stats.vonmises(modem.receiver.concentration).pdf(angles)
    gaps = np.abs(received[:, None, None] - modem.points[:, None] * np.exp(1j * angles)) ** 2
    chances = np.exp(-gaps / 0.2) @ density
    assert np.average(np.cos(angles), weights=density) == pytest.approx(0.96631, abs=1e-5)
    assert np.array_equal(modem(received, 0.2), chances.argmax(axis=1))
    expected = np.log(chances @ label_bits(4)) - np.log(chances @ (1 - label_bits(4)))
    np.testing.assert_allclose(modem.llrs(received, 0.2), expected, atol=1e-3)


@given(st.integers(0, 99), st.floats(-10, 50), st.sampled_from([1, 7, 40]), st.booleans())
def test_skipping_the_bessel_term_changes_no_decision(seed, snr_db, std_deg, is_faded):
    _, modem = link_and_modem(random_points(16, seed), PhaseNoise(std_deg=std_deg))
    signal = np.random.default_rng(seed).standard_normal((1, 2, 700), np.float32)
    variance = np.geomspace(10 ** (-snr_db / 10), 1, 700 if is_faded else 1, dtype="f4")[None]
    scores = np.asarray(modem.receiver.log_likelihoods(signal, variance))
    chosen = scores[modem.receiver.decide(signal, variance), np.arange(700)]
    np.testing.assert_allclose(chosen, scores.max(axis=0), rtol=1e-4, atol=1e-3)


def test_fading_capacity_is_the_mean_over_the_gain():
    expected = integrate.quad(lambda gain: np.log2(1 + 10 * gain) * np.exp(-gain), 0, np.inf)[0]
    assert Rayleigh().capacity_bits(10) == pytest.approx(expected)


@given(st.sampled_from([2, 8, 64]), st.integers(0, 99), st.floats(-20, 60))
def test_llrs_and_decisions_are_exact_at_any_snr(count, seed, snr_db):
    _, modem = link_and_modem(random_points(count, seed))
    received, variance = random_points(50, seed + 100), 10 ** (-snr_db / 10)
    scores = -(np.abs(received[:, None] - modem.points) ** 2) / variance
    ones, zeros = (
        special.logsumexp(scores[..., None], axis=1, b=label_bits(count) == bit) for bit in (1, 0)
    )
    tolerance = 1e-4 + 1e-5 / variance
    np.testing.assert_allclose(modem.llrs(received, variance), ones - zeros, atol=tolerance)
    assert np.array_equal(modem(received, variance), scores.argmax(axis=1))


@pytest.mark.parametrize("channel", [Awgn(), PhaseNoise()], ids=str)
def test_llrs_are_finite_and_right_at_60_db(channel):
    _, modem = link_and_modem(families.rectangular_qam(6), channel)
    llrs = modem.llrs(modem.points, 1e-6)
    assert np.isfinite(llrs).all()
    assert np.array_equal(llrs > 0, label_bits(64))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda modem: modem.llrs([1j], 0.1), "power of two of points, got 6"),
        (lambda modem: modem([np.nan], 0.1), "received: must be finite"),
        (lambda modem: modem([1j], 0), "noise_variance: must be from"),
        (lambda modem: modem([1j, 1, 0], [0.1, 0.2]), "must be one number or fit the shape"),
        (lambda modem: modem.modulate([6]), "from 0 to 5"),
    ],
)
def test_a_modem_refuses_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call(link_and_modem(families.psk(6))[1])


@given(st.integers(2, 70), st.integers(0, 99), st.sampled_from([1e-200, 1, 1e200]))
def test_normalised_points_have_unit_energy_in_any_units(count, seed, scale):
    codebook = normalised(as_codebook(scale * random_points(count, seed)))
    assert (codebook**2).sum() / count == pytest.approx(1, abs=1e-14)


@given(st.sampled_from([Awgn(), Rapp()]), st.sampled_from(["mean", "peak"]), st.integers(0, 99))
def test_no_parameters_break_the_power_limit(channel, limit, seed):
    sent = Link((8, 1, 2), channel, limit).confine(as_codebook(seed * random_points(8, seed) + 1))
    powers = (sent**2).sum(axis=-1)
    assert (powers.max() if limit == "peak" else powers.mean()) <= 1 + 1e-12


@pytest.mark.parametrize(("bits", "energy", "penalty"), [(5, 20, "1.1"), (7, 82, "1.0")])
def test_cross_qam_has_the_textbook_energy_and_nearly_gray_labels(bits, energy, penalty):
    codebook = as_codebook(families.cross_qam(bits))
    assert min_distance_sq(codebook) == pytest.approx(4 / energy)
    assert f"differ in {penalty}" in audit.describe(codebook)[2]


@pytest.mark.parametrize("points", [families.rectangular_qam(6), families.psk(8)])
def test_labelling_recovers_a_gray_code(points):
    shuffled = np.random.default_rng(0).permutation(as_codebook(points))
    assert "differ in 1.00 bits" in audit.describe(labelled(shuffled))[2]


@pytest.mark.parametrize(("size", "distance"), [((7, 4), 3), ((8, 4), 4), ((12, 8), 3)])
def test_hamming_codes_have_their_distance(size, distance):
    assert min_distance_sq(as_codebook(families.hamming(*size))) == pytest.approx(4 * distance)


@pytest.mark.parametrize(
    ("size", "distance"),
    [((3, 3), 1), ((5, 4), 2), ((7, 3), 4), ((8, 4), 4), ((15, 5), 7), ((16, 8), 5)],
)
def test_searched_linear_codes_have_the_best_possible_distance(size, distance):
    assert min_distance_sq(as_codebook(families.linear_code(*size))) == pytest.approx(4 * distance)


def test_the_audit_names_two_points_collapsed_inside_a_ring_of_six():
    points = np.array([1.05, 0.51, -0.49, -1.04, -0.52, 0.50, 0.01, 0])
    points = as_codebook(points + 1j * np.array([0.02, 0.88, 0.89, 0.03, -0.87, -0.88, 0.01, 0.01]))
    sentences = audit.describe(points)
    assert "mean energy 0.788 " in sentences[0]
    assert [ring.size for ring in audit.rings(points)] == [2, 6]
    assert audit.collapsed_groups(points) == [[6, 7]]
    assert "110 and 111" in sentences[-1]


@pytest.mark.parametrize("points", [families.psk(1024), families.rectangular_qam(10)])
def test_dense_constellations_are_not_called_collapsed(points):
    assert audit.collapsed_groups(as_codebook(points)) == []


def test_the_chosen_back_off_beats_a_sweep():
    codebook = as_codebook(families.rectangular_qam(6))
    link = Link(codebook.shape, Rapp(saturation_db=-2))
    modem = Goal(link, GMI, 25).backed_off(codebook)
    sweep = [link.channel.amplify(codebook * 10 ** (-db / 20)) for db in range(10)]
    best = max(information(link.channel, arriving, 25).gmi_bits for arriving in sweep)
    assert modem.backoff_db > 1
    assert information(link.channel, link.arriving(modem), 25).gmi_bits > best - 1e-3


@pytest.mark.parametrize(("metric", "tolerance"), [(GMI, 0.003), (SER, 0.06)])
@pytest.mark.parametrize("lead_db", [-0.7, 1.3])
def test_the_snr_gain_of_a_louder_copy_is_its_extra_power(metric, tolerance, lead_db):
    link, modem = link_and_modem(families.rectangular_qam(4))
    meter = Meter(link, 0, 20_000, 10**6)

    def rival(handicap_db):
        return lambda extra: meter.shortfall(meter.score(metric, modem, 12 + extra - handicap_db))

    score = meter.score(metric, modem, 12)
    gain = snr_gain(score, meter.shortfall(score), [rival(lead_db + 2), rival(lead_db)])
    assert gain.totals.mean() == pytest.approx(lead_db, abs=tolerance)
    assert snr_gain(replace(score, totals=0 * score.totals), np.zeros(1), [rival(0)]) is None
