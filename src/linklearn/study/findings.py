"""From finished jobs to a result. Cases are taken in turn, so only one's scores are in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from linklearn.core.figures import Figure
from linklearn.core.findings import Findings
from linklearn.core.options import FOR_SHARING
from linklearn.core.scores import Point
from linklearn.study import verdict
from linklearn.study.file import Study
from linklearn.study.plan import StudyPlan
from linklearn.study.result import Entrant, Result
from linklearn.study.scoresheet import Scoresheet, curves_table, results_table, stacked
from linklearn.study.store import Store
from linklearn.study.sweep import common_part, describe_point
from linklearn.study.sweep_figures import sweep_figures
from linklearn.study.variants import Variant, own_version

_CAUSES_SHOWN = 5


def summarise(
    study: Study, plan: StudyPlan, store: Store, causes: Mapping[str, str], reused: int
) -> Result:
    """A method is scored only if all its seeds are, since the survivors alone would flatter it.

    Args:
        causes: Why each failed job did so.
    """
    failed = {each: why for each in plan.variants if (why := _failure(each, study.seeds, causes))}
    metric = study.task.metrics[0]
    tables, curves, comparisons, faults = [], [], [], []
    entrants: dict[Variant, Entrant] = {}
    remarks, notes = _Sentences(study), _Sentences(study)
    held: dict[Variant, Scoresheet] = {}
    shown = None
    for case, variants in zip(study.cases, plan.cases, strict=True):
        held = {
            each: held.get(each) or Scoresheet.read(each, study.seeds, store)
            for each in variants.values()
            if each not in failed
        }
        sheets = {each.name: sheet for each, sheet in held.items()}
        findings = Findings(
            results_table(sheets, case.task.metrics),
            curves_table(sheets),
            {name: sheet.cost for name, sheet in sheets.items()},
            {name: sheet.outcomes[0].exhibits for name, sheet in sheets.items()},
        )
        tables.append(findings.table)
        curves.append(findings.curves)
        comparisons += verdict.against_baselines(sheets, metric, case.setting)
        faults += verdict.against_bounds(sheets, metric, case.setting)
        for each, sheet in held.items():
            cost = findings.costs[each.name]
            entrants[each] = Entrant(each.name, sheet.role, sheet.knows, each.setting, cost)
        if not sheets:
            continue
        asides = [f"{name}: {note}" for name in sheets for note in sheets[name].outcomes[0].notes]
        remarks.add([*verdict.upsets(sheets, metric), *case.task.remarks(findings)], case.setting)
        notes.add([*case.task.notes(findings), *asides], case.setting)
        if shown is None or len(sheets) >= len(shown[1].costs):
            shown = case, findings

    settings = [case.setting for case in study.cases]
    table = stacked(tables, settings)
    figures: list[Figure] = list(sweep_figures(table, metric, study.sweep))
    if shown:
        figures += [_placed(each, shown[0].setting) for each in shown[0].task.figures(shown[1])]
    metrics = {each.name: each for case in study.cases for each in case.task.metrics}
    failures = {each.label: why for each, why in failed.items()}
    return Result(
        title=study.title,
        metrics=list(metrics.values()),
        verdict=verdict.judge(metric, comparisons, faults, failures, plan.skipped),
        table=table,
        swept=list(study.sweep),
        seeds=study.seeds,
        entrants=list(entrants.values()),
        figures=figures,
        remarks=[*remarks.merged(), *plan.advice],
        notes=notes.merged(),
        study_text=study.to_toml(FOR_SHARING),
        version=own_version(),
        curves=stacked(curves, settings),
        num_jobs=len(plan.jobs),
        num_reused=reused,
        study=study,
        scored=list(entrants),
        store=store,
    )


def _failure(variant: Variant, seeds: int, causes: Mapping[str, str]) -> str:
    repeats = defaultdict(list)
    for repeat in range(seeds if causes else 0):
        if (job := variant.job(repeat)) in causes:
            repeats[causes[job]].append(repeat + 1)
    parts = []
    for cause, own in repeats.items():
        which = f"seed {own[0]} of {seeds}" if len(own) == 1 else f"{len(own)} of {seeds} seeds"
        parts.append(cause if seeds == 1 else f"{cause} (with {which})")
    if (others := len(parts) - _CAUSES_SHOWN) > 0:
        parts[_CAUSES_SHOWN:] = [f"and {others} more"]
    return "; ".join(parts)


def _placed(figure: Figure, setting: Point) -> Figure:
    if not setting:
        return figure
    return figure.model_copy(update={"caption": f"At {describe_point(setting)}. {figure.caption}"})


class _Sentences:
    """Gives each sentence once, and says where it holds unless that is everywhere."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._settings: dict[str, list[Point]] = defaultdict(list)

    def add(self, sentences: Sequence[str], setting: Point) -> None:
        for sentence in dict.fromkeys(sentences):
            self._settings[sentence].append(setting)

    def merged(self) -> list[str]:
        everywhere, in_part = [], []
        for sentence, settings in self._settings.items():
            if len(settings) == len(self._study.cases):
                everywhere.append(sentence)
            elif common := common_part(settings, self._study.sweep):
                in_part.append(f"At {describe_point(common)}: {sentence}")
            else:
                in_part.append(f"At {len(settings)} settings of the sweep: {sentence}")
        return everywhere + in_part
