"""What a study will need, known before any training."""

from collections.abc import Mapping
from dataclasses import dataclass

from linklearn.core.errors import MethodSkipped, blamed_on
from linklearn.core.method import Role
from linklearn.core.task import Plan
from linklearn.study.file import Study

SAMPLES_PER_PARAMETER = 5
"""Below this ratio a learned method is likely to be held back by its data."""


@dataclass(frozen=True)
class StudyPlan:
    """By method name: the plans of those that will run, and why the others will not."""

    plans: Mapping[str, Plan]
    skipped: Mapping[str, str]
    advice: list[str]


def plan_study(study: Study) -> StudyPlan:
    plans, skipped = {}, {}
    for name, method in study.methods.items():
        try:
            with blamed_on(study.source), blamed_on(f"method.{name}"):
                plans[name] = study.task.plan(method)
        except MethodSkipped as reason:
            skipped[name] = str(reason)
    advice = [
        f"{name} has {plan.samples:,} training samples for {plan.parameters:,} parameters, "
        f"{ratio:.2g} per parameter. With fewer than {SAMPLES_PER_PARAMETER} it may overfit: "
        f"train on {SAMPLES_PER_PARAMETER * plan.parameters:,} samples, or shrink it to "
        f"{plan.samples // SAMPLES_PER_PARAMETER:,} parameters under [method.{name}]."
        for name, plan in plans.items()
        if study.methods[name].role is Role.LEARNED
        and plan.samples
        and plan.parameters
        and (ratio := plan.samples / plan.parameters) < SAMPLES_PER_PARAMETER
    ]
    return StudyPlan(plans, skipped, advice)
