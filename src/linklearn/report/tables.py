"""A result's tables as text cells, which the terminal and the page both show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from linklearn.core.scores import Metric, Point
from linklearn.core.units import format_bytes, format_seconds
from linklearn.study.file import Study
from linklearn.study.intervals import Interval
from linklearn.study.plan import StudyPlan
from linklearn.study.result import Summary
from linklearn.study.sweep import describe_point, in_words, spell

REMARKS_SHOWN = 6
"""A sweep can have hundreds, which would bury the verdict."""

_ABSENT = "–"


@dataclass(frozen=True)
class TextTable:
    """The first `num_labels` columns hold words, and the others numbers."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    num_labels: int = 2


def score_tables(result: Summary) -> list[TextTable]:
    """For each metric, a table of methods and settings by points."""
    labels = ["method", "role", *result.swept]
    columns = [name for name in result.table.loc[:, :"metric"] if name not in [*labels, "metric"]]
    tables = []
    for metric in result.metrics:
        cells: dict[tuple[str, ...], dict[str, str]] = {}
        for row in result.table[result.table["metric"] == metric.name].to_dict("records"):
            point = describe_point({name: row[name] for name in columns if pd.notna(row[name])})
            own = cells.setdefault(tuple(spell(row[name]) for name in labels), {})
            own[point] = _spell(metric, Interval(row["value"], row["low"], row["high"]))
        points = list(dict.fromkeys(point for own in cells.values() for point in own))
        rows = [[*row, *(own.get(p, _ABSENT) for p in points)] for row, own in cells.items()]
        if rows:
            title = f"{_capitalised(metric.axis_label)}, with 95% intervals"
            headings = [*labels, *(point or "value" for point in points)]
            tables.append(TextTable(title, headings, rows, len(labels)))
    return tables


def comparison_table(result: Summary) -> TextTable:
    metric, comparisons = result.metrics[0], result.verdict.comparisons
    columns = list(dict.fromkeys(column for each in comparisons for column in each.point))
    rows = [
        [
            each.method,
            *_setting_cells(each.point, columns),
            each.against,
            each.outcome,
            f"{each.difference:+{metric.spelling}}",
            f"{each.low:+{metric.spelling}} to {each.high:+{metric.spelling}}",
        ]
        for each in sorted(comparisons, key=lambda each: each.method)
    ]
    labels = ["learned method", *map(in_words, columns), "strongest baseline", "outcome"]
    headings = [*labels, "difference", "95% interval"]
    return TextTable(f"Paired differences in {metric.axis_label}", headings, rows, len(labels))


def cost_table(result: Summary) -> TextTable:
    rows = [
        [
            each.name,
            each.role,
            *_setting_cells(each.setting, result.swept),
            _or_absent(each.cost.parameters),
            _or_absent(each.cost.flops),
            _or_absent(each.cost.latency_s, format_seconds),
            _or_absent(each.cost.training_s, format_seconds),
        ]
        for each in result.entrants
    ]
    labels = ["method", "role", *result.swept]
    headings = [*labels, "parameters", "FLOPs", "latency", "training"]
    title = "Cost (FLOPs and latency are per sample, in a batch)"
    return TextTable(title, headings, rows, len(labels))


def plan_table(study: Study, plan: StudyPlan) -> TextTable:
    cells = {
        variant: {
            "parameters": _or_absent(own.parameters),
            "training samples": _or_absent(own.samples),
            "samples per parameter": _or_absent(
                own.samples / own.parameters if own.samples and own.parameters else None,
                lambda ratio: f"{ratio:.2g}" if ratio < 10 else f"{ratio:,.0f}",
            ),
            **{heading: _or_absent(count) for heading, count in own.counts.items()},
            "memory": _or_absent(own.memory_bytes, format_bytes),
        }
        for variant in plan.variants
        for own in [variant.plan]
    }
    used = list(dict.fromkeys(key for own in cells.values() for key in own if own[key] != _ABSENT))
    used.sort(key="memory".__eq__)
    rows = [
        [
            variant.name,
            variant.method.role,
            *_setting_cells(variant.setting, list(study.sweep)),
            *(own.get(heading, _ABSENT) for heading in used),
        ]
        for variant, own in cells.items()
    ]
    labels = ["method", "role", *study.sweep]
    return TextTable(study.title, [*labels, *used], rows, len(labels))


def problems(result: Summary) -> list[str]:
    """What the reader must know before trusting the tables."""
    verdict = result.verdict
    return [
        *(f"Fault: {fault}" for fault in verdict.faults),
        *(f"{name} failed and is not scored: {why}." for name, why in verdict.failed.items()),
        *skip_notices(verdict.skipped),
    ]


def skip_notices(skipped: Mapping[str, str]) -> list[str]:
    return [f"{name} is skipped: {why}." for name, why in skipped.items()]


def _setting_cells(setting: Point, swept: Sequence[str]) -> list[str]:
    return [spell(setting.get(key, "any")) for key in swept]


def _spell(metric: Metric, figure: Interval) -> str:
    value, low, high = (f"{number:{metric.spelling}}" for number in figure)
    if low == high:
        return value
    if metric.kind == "rate":
        return f"{value} ({low} to {high})" if figure.value else f"< {high}"
    half = (figure.high - figure.low) / 2
    return f"{value} ± {half:{metric.spelling if 'f' in metric.spelling else '.2g'}}"


def _or_absent(value: float | None, spell: Callable[[float], str] = "{:,}".format) -> str:
    return _ABSENT if value is None else spell(value)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
