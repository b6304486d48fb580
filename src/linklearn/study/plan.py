"""What a study will run and need, known before any training."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from linklearn.core.errors import MethodSkipped, blamed_on
from linklearn.core.method import Role
from linklearn.core.scores import Point
from linklearn.core.task import Plan
from linklearn.core.threads import one_blas_thread
from linklearn.study.file import Case, Study, blame_for
from linklearn.study.sweep import common_part, labelled
from linklearn.study.variants import Variant, keys_of

SAMPLES_PER_PARAMETER = 5
"""Below this ratio a learned method is likely to be held back by its data."""


@dataclass(frozen=True)
class StudyPlan:
    """A label is a method's name, and in a sweep the swept values that matter to it.

    Attributes:
        cases: For each case of the study, the variant of each method that will run there.
        skipped: The reason, by label.
        jobs: The name of every job.
    """

    variants: Sequence[Variant]
    cases: Sequence[Mapping[str, Variant]]
    skipped: Mapping[str, str]
    jobs: frozenset[str]

    @property
    def plans(self) -> dict[str, Plan]:
        return {variant.label: variant.plan for variant in self.variants}

    @property
    def advice(self) -> list[str]:
        return [advice for variant in self.variants if (advice := _advice(variant))]


@one_blas_thread()
def plan_study(study: Study) -> StudyPlan:
    found: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for number, case in enumerate(study.cases):
        for name in case.methods:
            found[name, *keys_of(study, case, name)].append(number)

    variants: list[Variant] = []
    cases: list[dict[str, Variant]] = [{} for _ in study.cases]
    skips: dict[tuple[str, str], list[list[Point]]] = defaultdict(list)
    for (name, key, fit_key), numbers in found.items():
        case, settings = study.cases[numbers[0]], [study.cases[n].setting for n in numbers]
        try:
            plan = _plan(study, case, name)
        except MethodSkipped as reason:
            skips[name, str(reason)].append(settings)
            continue
        variants.append(Variant(name, case, common_part(settings, study.sweep), plan, key, fit_key))
        for number in numbers:
            cases[number][name] = variants[-1]

    skipped = {}
    for (name, why), groups in skips.items():
        everywhere = sum(map(len, groups)) == len(study.cases)
        for settings in groups:
            skipped[labelled(name, {} if everywhere else common_part(settings, study.sweep))] = why
    ordered = [
        {name: own[name] for name in case.methods if name in own}
        for case, own in zip(study.cases, cases, strict=True)
    ]
    jobs = frozenset(variant.job(repeat) for variant in variants for repeat in range(study.seeds))
    return StudyPlan(variants, ordered, skipped, jobs)


def _plan(study: Study, case: Case, name: str) -> Plan:
    with blamed_on(study.source), blamed_on(blame_for(case.setting)), blamed_on(f"method.{name}"):
        return case.task.plan(case.methods[name])


def _advice(variant: Variant) -> str | None:
    samples, parameters = variant.plan.samples, variant.plan.parameters
    if variant.method.role is not Role.LEARNED or not samples or not parameters:
        return None
    if (ratio := samples / parameters) >= SAMPLES_PER_PARAMETER:
        return None
    table = variant.plan.sized_in or f"method.{variant.name}"
    return (
        f"{variant.label} has {samples:,} training samples for {parameters:,} parameters, "
        f"{ratio:.2g} per parameter. With fewer than {SAMPLES_PER_PARAMETER} it may overfit: "
        f"train on {SAMPLES_PER_PARAMETER * parameters:,} samples, or shrink it to "
        f"{samples // SAMPLES_PER_PARAMETER:,} parameters under [{table}]."
    )
