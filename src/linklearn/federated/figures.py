"""The figures of a federated report."""

from collections.abc import Sequence

import numpy as np

from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.findings import Findings
from linklearn.core.options import middle
from linklearn.core.scores import NMSE
from linklearn.federated.scoring import WORST

_VALIDATION = "validation NMSE (dB)"
_MOST_POINTS = 200
_OFF_SCALE_DB = 3


def describe(findings: Findings, snr_db: Sequence[float]) -> list[Figure]:
    snr = middle(snr_db)
    point, at = snr_db.index(snr), f"At {snr:g} dB SNR"
    by_snr = [
        Panel(
            x_label="SNR (dB)",
            y_label=NMSE.axis_label,
            title=title,
            series=findings.along(metric.name, "snr_db"),
        )
        for title, metric in (("all clients", NMSE), ("the worst client", WORST))
    ]
    drift = Panel(
        x_label="local steps",
        y_label="RMS distance from the clients' mean weights",
        series=findings.curve("drift", "local_step"),
        x_log=True,
        y_log=True,
    )
    rounds, traffic = _progress(findings, point, snr)
    cut = f"Methods over {_OFF_SCALE_DB} dB worse than every curve are left out."
    described = [
        ("nmse", "Error against SNR", "Lower is better. Intervals are at 95%.", by_snr),
        ("rounds", "Error against rounds", f"{at}. Flat lines have no rounds. {cut}", [rounds]),
        (
            "bytes",
            "Error against bytes",
            f"{at}, up and down together. Flat lines send nothing. {cut}",
            [traffic],
        ),
        ("clients", "Each client's error", f"{at}, on test data.", [_clients(findings, point)]),
        (
            "drift",
            "Client drift",
            "How far a few clients move apart from the weights of the middle round. Unlike "
            "channels and the noise of their batches both add to it.",
            [drift],
        ),
    ]
    return [
        Figure(name=name, title=title, caption=caption, panels=panels)
        for name, title, caption, panels in described
        if panels[0].series
    ]


def _progress(findings: Findings, point: int, snr_db: float) -> tuple[Panel, Panel]:
    """Against rounds and against bytes. The untrained model is left out: it would set the scale."""
    by_round, by_bytes = [], []
    sent = (findings.curve(f"{way}link_bytes", "round") for way in ("up", "down"))
    for curve, up, down in zip(
        findings.curve(NMSE.name, "round", snr_db=snr_db), *sent, strict=True
    ):
        own = {"label": curve.label, "y": curve.y[1:], "style": "curve"}
        by_round.append(Series.model_validate(own | {"x": curve.x[1:]}))
        by_bytes.append(Series.model_validate(own | {"x": np.add(up.y, down.y)[1:]}))

    ceiling_db = max((np.max(curve.y) for curve in by_round), default=0) + _OFF_SCALE_DB
    levels = {
        name: own["validation_db"][point]
        for name, own in findings.exhibits.items()
        if "replies" not in own and own["validation_db"][point] < ceiling_db
    }
    totals = {
        name: findings.value(name, "uplink_bytes") + findings.value(name, "downlink_bytes")
        for name in levels
    }
    by_bytes += [
        Series(label=name, x=[total], y=[levels[name]], style="points")
        for name, total in totals.items()
        if total
    ]
    silent = {name: level for name, level in levels.items() if not totals[name]}
    return (
        Panel(x_label="round", y_label=_VALIDATION, series=_with_levels(by_round, levels)),
        Panel(
            x_label="bytes sent",
            y_label=_VALIDATION,
            series=_with_levels(by_bytes, silent),
            x_log=True,
        ),
    )


def _with_levels(series: list[Series], levels: dict[str, float]) -> list[Series]:
    if not series:
        return []
    places = np.concatenate([each.x for each in series])
    ends = [places.min(), places.max()]
    return series + [Series(label=name, x=ends, y=[y, y]) for name, y in levels.items()]


def _clients(findings: Findings, point: int) -> Panel:
    """Against the first key that varies, if any does."""
    first = next(iter(findings.exhibits.values()))
    traits = {key.removeprefix("trait "): x for key, x in first.items() if key.startswith("trait ")}
    numbers = np.arange(first["by_client_db"].shape[1])
    label, places = next(iter(traits.items()), ("client", numbers))
    shown = slice(None, None, -(-len(numbers) // _MOST_POINTS))
    return Panel(
        x_label=label,
        y_label=NMSE.axis_label,
        series=[
            Series(label=name, x=places[shown], y=own["by_client_db"][point, shown], style="points")
            for name, own in findings.exhibits.items()
        ],
        x_log=label == "delay_spread_ns",
    )
