"""The sentences of an estimation report: the set-up, and what a link gains."""

import numpy as np

from linklearn.core.findings import Findings
from linklearn.core.method import Role
from linklearn.core.scores import BER
from linklearn.estimation.evaluation import Evaluation
from linklearn.estimation.link import Link
from linklearn.estimation.problem import Problem


def set_up(evaluation: Evaluation) -> list[str]:
    problem, noise = evaluation.problem, evaluation.problem.noise
    notes = [
        f"{problem.layout.size:,} of the {problem.layout.axes.size:,} elements are observed. SNR "
        "is per element, against the mean power of all channels. NMSE is total error over total "
        "energy. Every method sees the same samples and noise, with one model for all SNRs.",
        _split(problem),
    ]
    if problem.test_source:
        notes.append(
            f"The test channels are {problem.test_source.description}, which training never saw. "
            "They are scaled to the mean power of the training channels."
        )
    if not problem.tested.stationary:
        notes.append(
            "The file's channels serve as the truth, and noise is added to them. Measured "
            "channels hold noise of their own, which no method can predict: it limits NMSE at "
            "high SNR."
        )
    if noise.model == "impulsive":
        notes.append(
            f"The noise is impulsive: with probability {noise.probability:g} an element's is "
            f"{noise.ratio_db:g} dB stronger. The SNR counts both kinds."
        )
    if evaluation.noise_variance == "estimated":
        notes.append("Methods are not told the noise variance: they estimate it from the pilots.")
    if evaluation.noise_error_db:
        notes.append(f"The noise variance that they use is {evaluation.noise_error_db:+g} dB off.")
    return notes


def _split(problem: Problem) -> str:
    folds, source = problem.folds(0), problem.source
    train, validation, test = (len(data) for data in folds[0])
    if len(folds) > 1:
        count = len(np.unique(np.asarray(source.groups)))
        unit = "group" if source.grouped else "row"
        return (
            f"The file has only {count} {unit}s, so scores come from {len(folds)}-fold "
            f"cross-validation over them, with about {train:,} training and {validation:,} "
            f"validation samples in each fold. No {unit} is ever on both sides. Intervals resample "
            f"{unit}s, and the saved models are refitted on all the data."
        )
    sizes = f"There are {train:,} training, {validation:,} validation and {test:,} test samples"
    if source.groups is None:
        return f"{sizes}, drawn independently."
    if source.grouped:
        return f"{sizes}, split by group. Intervals resample groups."
    return (
        f"{sizes}, split in contiguous blocks because neighbouring rows are alike. Intervals "
        "resample blocks. If the file holds repeats of a position or run, name them with `group`."
    )


def link_gains(link: Link, findings: Findings) -> list[str]:
    """The SNR that each method needs for the target rate, and its gain over the best baseline."""
    curves = findings.along(BER.name, "snr_db")
    needs = {c.label: link.snr_at_target_db(np.asarray(c.x), np.asarray(c.y)) for c in curves}
    known = {name: snr_db for name, snr_db in needs.items() if snr_db is not None}
    baselines = [name for name in findings.methods(Role.BASELINE) if name in known]
    best = min(baselines, key=known.__getitem__, default=None)

    def need(name: str) -> str:
        snr = f"{name} {known[name]:.2f} dB"
        if best is None or name in baselines:
            return snr
        return f"{snr} (a gain of {known[best] - known[name]:.2f} dB over {best})"

    target, sentences = f"a bit error rate of {link.target_ber:g}", []
    if known:
        sentences.append(f"SNR needed for {target}: {', '.join(map(need, known))}.")
    if missing := [name for name in needs if name not in known]:
        sentences.append(f"No two SNRs of the study bracket {target} for {', '.join(missing)}.")
    return [" ".join(sentences)] if sentences else []
