"""The report's figures, and the arrays that each modem sets aside for them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.distance import pdist

from linklearn.core.figures import Figure, Image, Panel, Series
from linklearn.core.findings import Findings
from linklearn.core.scores import BER, Metric
from linklearn.core.units import from_db
from linklearn.modulation.autoencoder import CROSS_ENTROPY
from linklearn.modulation.codebooks import as_points, spell_label
from linklearn.modulation.goal import Goal
from linklearn.modulation.link import Link
from linklearn.modulation.metrics import BLER, GMI, MI, SER, SNR_GAIN
from linklearn.modulation.modem import Modem

_PIXELS = 300
_MAX_IN_BITS, _MAX_LABELLED = 32, 128
"""Beyond these counts of points, labels in bits and then in decimal run into one another."""


def exhibits(goal: Goal, modem: Modem) -> dict[str, np.ndarray]:
    """The codewords as they arrive, and a constellation's decisions over the plane."""
    shown = {"codebook": modem.codebook, "arriving": goal.link.arriving(modem)}
    if not goal.link.is_code:
        reach = _reach(shown["arriving"])
        line = reach * ((2 * np.arange(_PIXELS) + 1) / _PIXELS - 1)
        decisions = modem(line - 1j * line[:, None], from_db(-goal.snr_db))
        shown["regions"] = _coloured(decisions, goal.link.count)
    return shown


def describe(findings: Findings, goal: Goal) -> list[Figure]:
    link = goal.link
    information = _against_snr(
        "information",
        "Information",
        "What an outer code can carry: GMI with a bit-wise decoder, and mutual information with a "
        "symbol-wise one. Both are computed by quadrature, for the best receiver of the points.",
        [_sweep(link, findings, metric) for metric in (GMI, MI)],
    )
    errors = _against_snr(
        "error-rates",
        "Error rates",
        "Each method's own receiver, with 95% intervals. Points with no errors are left out; the "
        "table gives their upper limits.",
        [_sweep(link, findings, metric) for metric in (SER, BLER, BER)],
    )
    gain = _against_snr(
        "snr-gain",
        "SNR gained",
        f"How much more SNR the best baseline needs to reach the same {goal.metric.label}.",
        [_sweep(link, findings, SNR_GAIN)],
    )
    sweeps = errors + information if goal.metric.kind == "rate" else information + errors
    shapes = _distances(findings) if link.is_code else _constellations(goal, findings)
    training = findings.training(CROSS_ENTROPY, "The loss on held-out noise, at the training SNR.")
    return [*sweeps, *gain, *shapes, *training]


def _against_snr(name: str, title: str, caption: str, panels: Sequence[Panel]) -> list[Figure]:
    drawn = [panel for panel in panels if panel.series]
    return [Figure(name=name, title=title, caption=caption, panels=drawn)] if drawn else []


def _sweep(link: Link, findings: Findings, metric: Metric) -> Panel:
    is_rate, series = metric.kind == "rate", []
    for each in findings.along(metric.name, "snr_db"):
        x, y, low, high = (np.asarray(part) for part in (each.x, each.y, each.low, each.high))
        if (kept := y > (0 if is_rate else -np.inf)).any():
            x = x[kept] - link.bits_per_use_db * link.is_code
            low = np.maximum(low, y / 50) if is_rate else low  # a logarithmic axis has no zero
            series.append(Series(label=each.label, x=x, y=y[kept], low=low[kept], high=high[kept]))
    x_label = "Eb/N0 (dB)" if link.is_code else "Es/N0 (dB)"
    return Panel(x_label=x_label, y_label=metric.axis_label, series=series, y_log=is_rate)


def _constellations(goal: Goal, findings: Findings) -> list[Figure]:
    return [
        Figure(
            name=f"points-{number}",
            title=f"The points of {name}",
            caption=(
                "As they arrive, before any noise, in units of the power limit. Colours are the "
                f"receiver's decision regions at an Es/N0 of {goal.snr_db:g} dB."
            ),
            panels=[_plane(name, shown)],
        )
        for number, (name, shown) in enumerate(findings.exhibits.items(), start=1)
        if shown
    ]


def _plane(name: str, shown: Mapping[str, np.ndarray]) -> Panel:
    points, reach = as_points(shown["arriving"]), _reach(shown["arriving"])
    count = len(points)
    labels = range(count if count <= _MAX_LABELLED else 0)
    texts = [spell_label(each, count) if count <= _MAX_IN_BITS else str(each) for each in labels]
    return Panel(
        x_label="in-phase",
        y_label="quadrature",
        series=[Series(label=name, x=points.real, y=points.imag, style="points", texts=texts)],
        image=Image(values=shown["regions"], extent=(-reach, reach, -reach, reach)),
        equal_aspect=True,
    )


def _distances(findings: Findings) -> list[Figure]:
    series = []
    for name, shown in findings.exhibits.items():
        gaps = np.sort(pdist(as_points(shown["arriving"]), "sqeuclidean"))
        ranks = np.unique(np.linspace(0, len(gaps) - 1, 400).astype(int))
        neighbours = 2 * (ranks + 1) / len(shown["arriving"])
        series.append(Series(label=name, x=gaps[ranks], y=neighbours, style="curve"))
    panel = Panel(
        x_label="squared distance (Es)", y_label="codewords within that distance", series=series
    )
    caption = "The mean number of other codewords within each distance. Further right is better."
    return [Figure(name="distances", title="Distance spectrum", caption=caption, panels=[panel])]


def _reach(arriving: np.ndarray) -> float:
    return float(np.abs(arriving).max() * (1.05 + 1 / len(arriving) ** 0.5))


def _coloured(decisions: np.ndarray, count: int) -> np.ndarray:
    """A few colours for the regions of a map, such that no two neighbours share one."""
    touch = np.zeros((count, count), bool)
    for lines in (decisions, decisions.T):
        touch[lines[1:], lines[:-1]] = touch[lines[:-1], lines[1:]] = True
    colours = np.full(count, -1, np.int8)
    for region in np.argsort(-touch.sum(axis=1), kind="stable"):
        taken = set(colours[touch[region]].tolist())
        colours[region] = min(set(range(len(taken) + 1)) - taken)
    return colours[decisions]
