"""Runs a study: one job for each method and seed."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from linklearn.core.errors import MethodFailed, blamed_on
from linklearn.core.findings import Findings
from linklearn.core.progress import track
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Outcome
from linklearn.study.file import Study
from linklearn.study.plan import plan_study
from linklearn.study.result import Result
from linklearn.study.scoresheet import Scoresheet, curves_table, results_table
from linklearn.study.verdict import judge


def run_study(study: Study) -> Result:
    plan = plan_study(study)
    sheets, failed = {}, {}
    for name in track(list(plan.plans), "methods"):
        method = study.methods[name]
        try:
            sheets[name] = Scoresheet(method.role, method.knows, _run_seeds(study, name))
        except MethodFailed as reason:
            failed[name] = str(reason)

    task = study.task
    findings = Findings(
        results_table(sheets, task.metrics),
        curves_table(sheets),
        {name: sheet.cost for name, sheet in sheets.items()},
        {name: sheet.outcomes[0].exhibits for name, sheet in sheets.items()},
    )
    asides = [f"{name}: {note}" for name in sheets for note in sheets[name].outcomes[0].notes]
    return Result(
        study=study,
        title=task.title,
        metrics=task.metrics,
        verdict=judge(sheets, task.metrics[0], failed, plan.skipped),
        table=findings.table,
        curves=findings.curves,
        sheets=sheets,
        figures=task.figures(findings) if sheets else [],
        remarks=[*task.remarks(findings), *plan.advice],
        notes=[*task.notes(findings), *asides],
    )


def run_job(study: Study, name: str, repeat: int) -> Outcome:
    """Fits and scores one method with one of the study's seeds."""
    with blamed_on(study.source):
        outcome = study.task.evaluate(study.methods[name], derive_seed(study.seed, repeat))
    if not all(np.isfinite(score.totals).all() for score in [*outcome.test, *outcome.validation]):
        raise MethodFailed("it diverged: its scores are not finite")
    return replace(outcome, model=None, exhibits={}) if repeat else outcome


def _run_seeds(study: Study, name: str) -> list[Outcome]:
    repeats = range(study.seeds)
    if not study.methods[name].threaded:
        return [run_job(study, name, repeat) for repeat in track(repeats, name)]
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = [pool.submit(run_job, study, name, repeat) for repeat in repeats]
        return [job.result() for job in track(jobs, name)]
    finally:
        pool.shutdown(cancel_futures=True)
