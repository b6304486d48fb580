"""The figures of an allocation report."""

from collections.abc import Mapping, Sequence

import numpy as np

from linklearn.allocation.rates import SUM_RATE, Gains, PerLink
from linklearn.core.figures import Figure, Image, Panel, Series
from linklearn.core.findings import Findings
from linklearn.core.method import Role
from linklearn.core.scores import Metric, Point
from linklearn.core.units import to_db

_NUM_BINS = 15
_MAX_DRAWN_LINKS = 100


def policy_exhibits(gains: Gains, powers: PerLink) -> dict[str, np.ndarray]:
    """One network with its powers, and the mean power by a link's own SNR."""
    direct_db = np.maximum(to_db(np.diagonal(gains, axis1=1, axis2=2)), -60).ravel()
    bins = np.array_split(np.argsort(direct_db), min(_NUM_BINS, direct_db.size))
    shown = slice(_MAX_DRAWN_LINKS)
    return {
        "gains_db": np.maximum(to_db(gains[0, shown, shown]), to_db(gains[0].max()) - 60),
        "powers": powers[0, shown],
        "direct_db": np.array([np.median(direct_db[rows]) for rows in bins]),
        "mean_powers": np.array([powers.ravel()[rows].mean() for rows in bins]),
    }


def describe(
    findings: Findings, metric: Metric, snrs_db: Sequence[float], sizes: Sequence[int]
) -> list[Figure]:
    last: dict[str, float] = {"snr_db": snrs_db[-1]} | (
        {"links": sizes[-1]} if len(sizes) > 1 else {}
    )
    where = f"{sizes[-1]} links at {snrs_db[-1]:g} dB"
    drawn = [_rate_and_time(findings, metric, last, where), _policies(findings.exhibits, where)]
    if len(sizes) > 1 or len(snrs_db) > 1:
        drawn.insert(0, _trend(findings, metric, last, by_links=len(sizes) > 1))
    caption = "On validation networks, as a mean over the study's conditions."
    return drawn + findings.training(metric, caption)


def _rate_and_time(findings: Findings, metric: Metric, point: Point, where: str) -> Figure:
    rates = findings.against_cost("latency_s", metric.name, **point)
    rates = [each.model_copy(update={"x": np.multiply(each.x, 1e6)}) for each in rates]
    best = max(each.y[0] for each in rates) or 1.0
    gaps = [each.model_copy(update={"y": 100 * (1 - np.divide(each.y, best))}) for each in rates]
    near = [each for each in gaps if each.y[0] < 20]
    x_label = "time per decision (µs)"
    return Figure(
        name="rate-and-time",
        title="Rate against time per decision",
        caption=f"For {where}, timed in a batch. The right panel enlarges the methods within 20% "
        "of the best one, which stands in for the unknown optimum.",
        panels=[
            Panel(x_label=x_label, y_label=metric.axis_label, series=rates, x_log=True),
            Panel(x_label=x_label, y_label="gap to the best method (%)", series=near, x_log=True),
        ],
    )


def _trend(findings: Findings, metric: Metric, last: Point, *, by_links: bool) -> Figure:
    column, x_label = ("links", "links") if by_links else ("snr_db", "SNR (dB)")
    rates = findings.along(metric.name, column, **{k: v for k, v in last.items() if k != column})
    best = np.array([each.y for each in rates]).max(axis=0)
    gaps = [Series(label=each.label, x=each.x, y=100 * (1 - each.y / best)) for each in rates]
    near = [each for each in gaps if min(each.y) < 20]
    return Figure(
        name="sum-rate",
        title=f"Rate against {'the number of links' if by_links else 'SNR'}",
        caption=(f"At {last['snr_db']:g} dB. " if by_links else "")
        + "One model of each method serves every point.",
        panels=[
            Panel(x_label=x_label, y_label=metric.axis_label, series=rates),
            Panel(x_label=x_label, y_label="gap to the best method (%)", series=near),
        ],
    )


def _policies(exhibits: Mapping[str, Mapping[str, np.ndarray]], where: str) -> Figure:
    gains = Image(values=next(iter(exhibits.values()))["gains_db"], label="gain over noise (dB)")
    powers = [
        Series(label=name, x=np.arange(len(own["powers"])), y=own["powers"], style="points")
        for name, own in exhibits.items()
    ]
    trends = [
        Series(label=name, x=own["direct_db"], y=own["mean_powers"])
        for name, own in exhibits.items()
    ]
    return Figure(
        name="policy",
        title="The policies",
        caption=f"For {where}: one network, the power that each method gives its links, and over "
        "all validation networks the mean power of a link against its own gain.",
        panels=[
            Panel(x_label="transmitter", y_label="receiver", image=gains),
            Panel(x_label="transmitter", y_label="power", series=powers),
            Panel(x_label="direct gain over noise (dB)", y_label="mean power", series=trends),
        ],
    )


def shares_of_wmmse(findings: Findings) -> list[str]:
    """The literature quotes rates as shares of WMMSE's, so the report does, beside greedy's."""
    rates = findings.table[findings.table["metric"] == SUM_RATE.name]
    by_method = {name: own["value"].to_numpy() for name, own in rates.groupby("method")}

    def share(name: str, against: str) -> str:
        shares = by_method[name] / np.maximum(by_method[against], 1e-30)
        ends = dict.fromkeys(f"{end:.1%}" for end in (shares.min(), shares.max()))
        return f"{' to '.join(ends)} of {against}"

    others = [name for name in ("wmmse", "greedy") if name in by_method]
    remarks = [
        f"{name} reaches {' and '.join(share(name, other) for other in others)}."
        for name in findings.methods(Role.LEARNED)
        if others
    ]
    if others == ["wmmse"] and remarks and "exhaustive" not in by_method:
        remarks.append("Add greedy to the methods: it often beats WMMSE, and is about as fast.")
    return remarks
