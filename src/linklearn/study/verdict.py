"""The verdict: each learned method against the strongest baseline, and all against the bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from linklearn.core.method import Role
from linklearn.core.scores import Metric, Point
from linklearn.study.intervals import difference, pooled
from linklearn.study.scoresheet import PointKey, Scoresheet
from linklearn.study.sweep import describe_point

Sheets = Mapping[str, Scoresheet]
_Key = tuple[str, PointKey]

_POINTS_NAMED = 3


@dataclass(frozen=True)
class Comparison:
    """`method` minus `against` in the main metric, with the 95% interval of that difference."""

    method: str
    against: str
    point: Point
    difference: float
    low: float
    high: float
    outcome: Literal["better", "tie", "worse"]


@dataclass(frozen=True)
class Verdict:
    """The contents of `verdict.json`.

    Attributes:
        learning_pays: Whether a learned method is better at any point. None without a comparison.
        faults: Where a method beats a bound, which means that something is wrong.
        failed, skipped: The reason, by method name. In a sweep the setting follows the name.
    """

    sentence: str
    learning_pays: bool | None
    metric: str
    comparisons: Sequence[Comparison]
    faults: Sequence[str]
    failed: Mapping[str, str]
    skipped: Mapping[str, str]

    def __str__(self) -> str:
        return self.sentence


def against_baselines(sheets: Sheets, metric: Metric, setting: Point) -> list[Comparison]:
    """Each learned method at each point, against the baseline that validated best there."""
    comparisons = []
    for key in _keys(sheets, metric):
        if strongest := _strongest(sheets, metric, key):
            comparisons += [
                _compare(sheets, metric, name, strongest, key, setting)
                for name in _scored(sheets, key, Role.LEARNED)
            ]
    return comparisons


def upsets(sheets: Sheets, metric: Metric) -> list[str]:
    """A sentence for each point where validation data chose a baseline that the test beats."""
    sentences = []
    for key in _keys(sheets, metric):
        if _scored(sheets, key, Role.LEARNED) and (chosen := _strongest(sheets, metric, key)):
            others = [name for name in _scored(sheets, key, Role.BASELINE) if name != chosen]
            gaps = [_compare(sheets, metric, name, chosen, key, {}) for name in others]
            if wins := [gap for gap in gaps if gap.outcome == "better"]:
                best = max(wins, key=lambda gap: _gain(metric, gap.difference))
                sentences.append(
                    f"On the test data {best.method} beats {chosen}, which validation data chose, "
                    f"by {_margin(metric, best)}. Gains over {best.method} are that much smaller."
                )
    return sentences


def against_bounds(sheets: Sheets, metric: Metric, setting: Point) -> list[str]:
    """A sentence for each place where a method beats a bound."""
    return [
        f"{name} beats the bound {bound} by {_margin(metric, gap)}, which cannot be right: "
        "check the set-up, and report this if it is sound."
        for key in _keys(sheets, metric)
        for bound in _scored(sheets, key, Role.BOUND)
        for name in _scored(sheets, key, Role.BASELINE, Role.LEARNED)
        if (gap := _compare(sheets, metric, name, bound, key, setting)).outcome == "better"
    ]


def judge(
    metric: Metric,
    comparisons: Sequence[Comparison],
    faults: Sequence[str],
    failed: Mapping[str, str],
    skipped: Mapping[str, str],
) -> Verdict:
    pays = any(each.outcome == "better" for each in comparisons) if comparisons else None
    sentence = _sentence(metric, comparisons)
    return Verdict(sentence, pays, metric.name, comparisons, faults, failed, skipped)


def _keys(sheets: Sheets, metric: Metric) -> list[_Key]:
    keys = dict.fromkeys(key for sheet in sheets.values() for key in sheet.test)
    return [key for key in keys if key[0] == metric.name]


def _scored(sheets: Sheets, key: _Key, *roles: Role) -> list[str]:
    return [name for name, sheet in sheets.items() if sheet.role in roles and key in sheet.test]


def _strongest(sheets: Sheets, metric: Metric, key: _Key) -> str | None:
    def strength(name: str) -> float:
        return _gain(metric, pooled(metric, sheets[name].validation[key]))

    return max(_scored(sheets, key, Role.BASELINE), key=strength, default=None)


def _compare(
    sheets: Sheets, metric: Metric, method: str, against: str, key: _Key, setting: Point
) -> Comparison:
    gap = difference(metric, sheets[method].test[key], sheets[against].test[key])
    point = {**setting, **dict(key[1])}
    if gap.low <= 0 <= gap.high or abs(gap.value) <= metric.negligible:
        return Comparison(method, against, point, *gap, "tie")
    better = _gain(metric, gap.value) > 0
    return Comparison(method, against, point, *gap, "better" if better else "worse")


def _gain(metric: Metric, value: float) -> float:
    return -value if metric.lower_is_better else value


def _sentence(metric: Metric, comparisons: Sequence[Comparison]) -> str:
    if not comparisons:
        return "There is no verdict: it takes a scored learned method and a scored baseline."

    def record(method: str) -> tuple[int, float]:
        own = [each for each in comparisons if each.method == method]
        wins = sum(each.outcome == "better" for each in own)
        return wins, sum(_gain(metric, each.difference) for each in own)

    leader = max(dict.fromkeys(each.method for each in comparisons), key=record)
    own = [each for each in comparisons if each.method == leader]
    wins = [each for each in own if each.outcome == "better"]
    best = max(wins or own, key=lambda each: _gain(metric, each.difference))
    if not wins:
        nearest = (
            f"ties with it: the difference is {_margin(metric, best, signed=True)}"
            if best.outcome == "tie"
            else f"trails it by {_margin(metric, best)}"
        )
        return (
            f"Learning does not pay here: no learned method beats {best.against}, the strongest "
            f"baseline. The nearest, {leader}, {nearest}."
        )
    lead = f"{leader} beats {best.against}, the strongest baseline, by {_margin(metric, best)}"
    if len(own) == 1:
        return f"Learning pays here: {lead}."
    if len(wins) == len(own):
        least = min(abs(each.difference) for each in wins)
        return f"Learning pays here: {lead}, and by at least {_amount(metric, least)} throughout."
    verbs = {"tie": "ties", "worse": "loses"}
    rest = [
        f"{verb} at {' and '.join(points)}"
        if len(points) <= _POINTS_NAMED
        else f"{verb} at {len(points)} of the {len(own)} points"
        for outcome, verb in verbs.items()
        if (points := [describe_point(each.point) for each in own if each.outcome == outcome])
    ]
    return f"Learning pays here in part: {lead}, but {', and '.join(rest)}."


def _amount(metric: Metric, value: float, sign: str = "") -> str:
    return f"{value:{sign}{metric.spelling}} {metric.unit}".strip()


def _margin(metric: Metric, gap: Comparison, *, signed: bool = False) -> str:
    """Such as "1.20 dB in NMSE (95% interval 1.10 to 1.30) at 10 dB SNR"."""
    flip = -1 if gap.difference < 0 and not signed else 1
    sign = "+" if signed else ""
    low, high = sorted(flip * end for end in (gap.low, gap.high))
    ends = f"95% interval {low:{sign}{metric.spelling}} to {high:{sign}{metric.spelling}}"
    where = f" at {describe_point(gap.point)}" if gap.point else ""
    amount = _amount(metric, flip * gap.difference, sign)
    return f"{amount} in {metric.label} ({ends if low < high else 'exact'}){where}"
