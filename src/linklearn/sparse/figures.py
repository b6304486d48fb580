"""The figures and remarks of a sparse-recovery report."""

from collections.abc import Sequence

import numpy as np

from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.findings import Findings
from linklearn.core.method import Role
from linklearn.core.scores import NMSE
from linklearn.sparse.convergence import contraction_rate, layers_at_rate, layers_to_reach

_SLOWEST_RATE = 0.999
_SETTLED_SHARE = 0.97


def describe(findings: Findings, snrs_db: Sequence[float], target_db: float) -> list[Figure]:
    snr_db, drawn = snrs_db[-1], []
    if len(snrs_db) > 1:
        series = findings.along(NMSE.name, "snr_db")
        caption = "A learned method has one model for all SNRs. A baseline is tuned for each."
        panel = Panel(x_label="SNR (dB)", y_label=NMSE.axis_label, series=series)
        drawn.append(Figure(name="nmse", title="NMSE against SNR", caption=caption, panels=[panel]))
    if curves := _by_layer(findings, snr_db):
        drawn += [
            _layers(findings, curves, snr_db),
            _needs(curves, snr_db, target_db),
            _costs(findings, snr_db),
        ]
    caption = "On validation signals, as a mean over the study's SNRs."
    if training := findings.training(NMSE, caption):
        drawn += [_thresholds(findings), *training]
    return drawn


def _by_layer(findings: Findings, snr_db: float) -> list[Series]:
    return findings.curve(NMSE.name, "layer", snr_db=snr_db)


def _layers(findings: Findings, curves: Sequence[Series], snr_db: float) -> Figure:
    ends = sorted(each.x[-1] for each in curves)
    usual, longest = ends[(len(ends) - 1) // 2], ends[-1]

    def panel(end: float, *, x_log: bool) -> Panel:
        counts = (sum(layer <= end for layer in each.x) for each in curves)
        series = [
            Series(label=each.label, x=each.x[:count], y=each.y[:count], style="curve")
            for each, count in zip(curves, counts, strict=True)
        ]
        series += [
            Series(label=name, x=[1, end], y=[value] * 2, style="reference")
            for name in findings.methods(Role.BOUND)
            for value in [findings.value(name, NMSE.name, snr_db=snr_db)]
        ]
        return Panel(
            x_label="layer or iteration", y_label=NMSE.axis_label, series=series, x_log=x_log
        )

    return Figure(
        name="nmse-by-layer",
        title="NMSE against layer",
        caption=f"On test signals at {snr_db:g} dB SNR. Every method is tuned or trained for its "
        "last layer, so a shorter one of its own would do better than its early layers. An "
        "iteration of OMP adds one entry to the support.",
        panels=[panel(usual, x_log=False)] + [panel(longest, x_log=True)] * bool(longest > usual),
    )


def _needs(curves: Sequence[Series], snr_db: float, target_db: float) -> Figure:
    needs = []
    for each in curves:
        records = np.less(each.y, np.minimum.accumulate([0, *each.y[:-1]]) - 0.01)
        layers, nmse_db = np.array([each.x, each.y])[:, records]
        needs.append(Series(label=each.label, x=nmse_db, y=layers, style="curve"))
    longest = max(each.x[-1] for each in curves)
    target = Series(label="target", x=[target_db] * 2, y=[1, longest], style="reference")
    rates = [
        Series(label=each.label, x=[_rate(each)], y=each.y[-1:], style="points") for each in curves
    ]
    return Figure(
        name="layers-needed",
        title="Layers needed, and the contraction rate",
        caption=f"At {snr_db:g} dB SNR. The rate is the factor by which a layer shrinks the "
        "squared error, fitted before the error levels off.",
        panels=[
            Panel(
                x_label="target NMSE (dB)", y_label="layers", series=[*needs, target], y_log=True
            ),
            Panel(x_label="contraction rate", y_label="final NMSE (dB)", series=rates),
        ],
    )


def _costs(findings: Findings, snr_db: float) -> Figure:
    panels = [
        Panel(
            x_label=label,
            y_label=NMSE.axis_label,
            series=findings.against_cost(cost, NMSE.name, snr_db=snr_db),
            x_log=True,
        )
        for cost, label in {"parameters": "parameters", "latency_s": "time per signal (s)"}.items()
    ]
    caption = f"At {snr_db:g} dB SNR. A baseline's parameters are its tuned settings."
    return Figure(name="cost", title="Accuracy against cost", caption=caption, panels=panels)


def _thresholds(findings: Findings) -> Figure:
    series = [
        Series(label=name, x=1 + np.arange(len(own["thresholds"])), y=own["thresholds"])
        for name, own in findings.exhibits.items()
        if "thresholds" in own
    ]
    return Figure(
        name="thresholds",
        title="Learned thresholds",
        caption="In the units of the signals. The denoiser of learned VAMP has no fixed threshold, "
        "so its line is the deviation of the error that it expects, at the highest SNR.",
        panels=[Panel(x_label="layer", y_label="threshold", series=series, y_log=True)],
    )


def _rate(curve: Series) -> float:
    return contraction_rate(np.asarray(curve.x), np.asarray(curve.y))


def layers_needed(findings: Findings, snr_db: float, target_db: float) -> list[str]:
    """A sentence on the layers that each method needs for the target."""

    def need(curve: Series) -> str:
        layers, nmse_db = np.asarray(curve.x), np.asarray(curve.y)
        if count := layers_to_reach(layers, nmse_db, target_db):
            return f"{curve.label} {count}"
        settled = nmse_db[len(nmse_db) * 3 // 4 - 1] <= _SETTLED_SHARE * nmse_db[-1]
        if settled or (rate := _rate(curve)) > _SLOWEST_RATE:
            return f"{curve.label} ends at {nmse_db[-1]:.1f} dB"
        count = int(layers[-1]) + layers_at_rate(rate, target_db - nmse_db[-1])
        return f"{curve.label} more than {layers[-1]:.0f} ({count} if it kept its rate)"

    needs = "; ".join(map(need, _by_layer(findings, snr_db)))
    return [f"Layers to an NMSE of {target_db:g} dB at {snr_db:g} dB SNR: {needs}."] * bool(needs)
