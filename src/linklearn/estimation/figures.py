"""The figures of an estimation report."""

from collections.abc import Sequence

import numpy as np

from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.findings import Findings
from linklearn.core.options import middle
from linklearn.core.scores import BER, NMSE
from linklearn.core.units import from_db, to_db
from linklearn.estimation.data import Data
from linklearn.estimation.pilots import Layout
from linklearn.estimation.scoring import Estimate
from linklearn.learning.pairs import from_pairs

_SHOWN = 128


def exhibit(estimate: Estimate, data: Data, snr_db: Sequence[float]) -> dict[str, np.ndarray]:
    """The first test channel along one axis, at a pilot symbol."""
    batch, variance = next(data.batches()), float(from_db(-middle(snr_db)))
    symbol = data.layout.symbols[0]

    def line(values: np.ndarray, symbol: int) -> np.ndarray:
        plane = from_pairs(values[0])[:, symbol]
        return np.abs(plane[:, 0] if _by_antenna(data.layout) else plane[0])

    truth, estimates = np.asarray(batch.truth), np.asarray(estimate(batch, variance))
    return {
        "truth": line(truth, symbol),
        "estimate": line(estimates, symbol),
        "error": line(estimates - truth, symbol),
        "pilots": line(np.asarray(batch.observed(variance)), 0),
    }


def describe(findings: Findings, layout: Layout, snr_db: Sequence[float]) -> list[Figure]:
    snr = middle(snr_db)
    by_snr = Panel(
        x_label="SNR (dB)", y_label=NMSE.axis_label, series=findings.along(NMSE.name, "snr_db")
    )
    by_cost = Panel(
        x_label="FLOPs per sample",
        y_label=NMSE.axis_label,
        series=findings.against_cost("flops", NMSE.name, snr_db=snr),
        x_log=True,
    )
    by_rate = Panel(
        x_label="SNR (dB)",
        y_label=BER.axis_label,
        series=findings.along(BER.name, "snr_db"),
        y_log=True,
    )
    described = [
        ("nmse", "Error against SNR", "Lower is better. Intervals are at 95%.", [by_snr]),
        ("ber", "Bit error rate", "Uncoded, after equalising with each estimate.", [by_rate]),
        ("cost", "Accuracy against cost", f"At {snr:g} dB SNR. Lower left is better.", [by_cost]),
        (
            "sample",
            "One channel and its estimates",
            f"The first test sample at {snr:g} dB SNR, relative to the mean amplitude.",
            _sample(findings, layout),
        ),
    ]
    drawn = [
        Figure(name=name, title=title, caption=caption, panels=panels)
        for name, title, caption, panels in described
        if panels and panels[0].series
    ]
    caption = "On validation channels, as a mean over the SNRs. The best step is kept."
    return drawn + findings.training(NMSE, caption)


def _by_antenna(layout: Layout) -> bool:
    return layout.axes.shape[0] > layout.axes.shape[2]


def _sample(findings: Findings, layout: Layout) -> list[Panel]:
    shown = {name: own for name, own in findings.exhibits.items() if own}
    if not shown:
        return []
    by_antenna, first = _by_antenna(layout), next(iter(shown.values()))
    places = np.arange(layout.shape[0]) if by_antenna else np.array(layout.axes.indices)
    pilots = places if by_antenna else layout.frequencies
    places = places[:_SHOWN]
    pilots = pilots[pilots <= places[-1]]

    def curves(part: str) -> dict[str, np.ndarray]:
        return {name: own[part][:_SHOWN] for name, own in shown.items()}

    magnitudes = [
        *(
            Series(label=name, x=places, y=y, style="curve")
            for name, y in curves("estimate").items()
        ),
        Series(label="true channel", x=places, y=first["truth"][:_SHOWN], style="reference"),
        Series(label="noisy pilots", x=pilots, y=first["pilots"][: len(pilots)], style="points"),
    ]
    errors = [
        Series(label=name, x=places, y=to_db(_smoothed(y**2)), style="curve")
        for name, y in curves("error").items()
    ]
    x_label = "antenna" if by_antenna else "subcarrier"
    return [
        Panel(x_label=x_label, y_label="magnitude", series=magnitudes),
        Panel(x_label=x_label, y_label="squared error, smoothed (dB)", series=errors),
    ]


def _smoothed(values: np.ndarray) -> np.ndarray:
    return np.convolve(np.pad(values, 4, "symmetric"), np.full(9, 1 / 9), "valid")
