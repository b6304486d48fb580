"""A result's tables as text cells, which the terminal and the page both show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from linklearn.core.scores import Metric
from linklearn.core.units import format_bytes, format_seconds
from linklearn.study.file import Study
from linklearn.study.intervals import Interval, interval
from linklearn.study.plan import StudyPlan
from linklearn.study.result import Result
from linklearn.study.verdict import describe_point

_ABSENT = "–"


@dataclass(frozen=True)
class TextTable:
    """The first `num_labels` columns hold words, and the others numbers."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    num_labels: int = 2


def score_tables(result: Result) -> list[TextTable]:
    """For each metric, a table of methods by points."""
    tables = []
    for metric in result.metrics:
        cells = {
            name: {
                describe_point(dict(point)): _spell(metric, interval(metric, scores))
                for (measured, point), scores in sheet.test.items()
                if measured == metric.name
            }
            for name, sheet in result.sheets.items()
        }
        points = list(dict.fromkeys(point for own in cells.values() for point in own))
        rows = [
            [name, result.sheets[name].role, *(own.get(point, _ABSENT) for point in points)]
            for name, own in cells.items()
            if own
        ]
        if rows:
            title = f"{_capitalised(metric.axis_label)}, with 95% intervals"
            tables.append(
                TextTable(title, ["method", "role", *(p or "value" for p in points)], rows)
            )
    return tables


def comparison_table(result: Result) -> TextTable:
    metric = result.metrics[0]
    rows = [
        [
            each.method,
            f"{each.against} at {describe_point(each.point)}" if each.point else each.against,
            each.outcome,
            f"{each.difference:+{metric.spelling}}",
            f"{each.low:+{metric.spelling}} to {each.high:+{metric.spelling}}",
        ]
        for each in sorted(result.verdict.comparisons, key=lambda each: each.method)
    ]
    headings = ["learned method", "strongest baseline", "outcome", "difference", "95% interval"]
    return TextTable(f"Paired differences in {metric.axis_label}", headings, rows, num_labels=3)


def cost_table(result: Result) -> TextTable:
    rows = [
        [
            name,
            sheet.role,
            _or_absent(sheet.cost.parameters),
            _or_absent(sheet.cost.flops),
            _or_absent(sheet.cost.latency_s, format_seconds),
            _or_absent(sheet.cost.training_s, format_seconds),
        ]
        for name, sheet in result.sheets.items()
    ]
    headings = ["method", "role", "parameters", "FLOPs", "latency", "training"]
    return TextTable("Cost (FLOPs and latency are per sample, in a batch)", headings, rows)


def plan_table(study: Study, plan: StudyPlan) -> TextTable:
    cells = {
        name: {
            "parameters": _or_absent(own.parameters),
            "training samples": _or_absent(own.samples),
            "samples per parameter": _or_absent(
                own.samples / own.parameters if own.samples and own.parameters else None,
                lambda ratio: f"{ratio:.2g}" if ratio < 10 else f"{ratio:,.0f}",
            ),
            **{heading: _or_absent(count) for heading, count in own.counts.items()},
            "memory": _or_absent(own.memory_bytes, format_bytes),
        }
        for name, own in plan.plans.items()
    }
    used = list(dict.fromkeys(key for own in cells.values() for key in own if own[key] != _ABSENT))
    used.sort(key="memory".__eq__)
    rows = [
        [name, study.methods[name].role, *(own.get(heading, _ABSENT) for heading in used)]
        for name, own in cells.items()
    ]
    return TextTable(study.task.title, ["method", "role", *used], rows)


def problems(result: Result) -> list[str]:
    """What the reader must know before trusting the tables."""
    verdict = result.verdict
    return [
        *(f"Fault: {fault}" for fault in verdict.faults),
        *(f"{name} failed and is not scored: {why}." for name, why in verdict.failed.items()),
        *skip_notices(verdict.skipped),
        *result.remarks,
    ]


def skip_notices(skipped: Mapping[str, str]) -> list[str]:
    return [f"{name} is skipped: {why}." for name, why in skipped.items()]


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
