import json
from pathlib import Path

import numpy as np
import pytest

import linklearn
from linklearn.core.method import Role
from linklearn.core.scores import NMSE, Metric, Score
from linklearn.core.task import Outcome
from linklearn.study import verdict
from linklearn.study.scoresheet import Scoresheet

pytestmark = pytest.mark.usefixtures("no_drawing")


def sheet(role, decibels, validated=None, noise=0.0):
    def scores(values):
        wobble = 1 + noise * np.resize([1, -1], 20)
        return [
            Score("nmse_db", 10 ** (value / 10) * wobble, np.ones(20), {"snr_db": 10 * number})
            for number, value in enumerate(values)
        ]

    return Scoresheet(role, "", [Outcome(scores(decibels), scores(validated or decibels))])


def judged(metric=NMSE, **sheets):
    comparisons = verdict.against_baselines(sheets, metric, {})
    return verdict.judge(metric, comparisons, verdict.against_bounds(sheets, metric, {}), {}, {})


@pytest.mark.parametrize(
    ("learned", "noise", "pays", "words"),
    [
        ([-12], 0, True, "pays here: net beats ls, the strongest baseline, by 2.00 dB in NMSE"),
        ([-12, -11], 0, True, "at 0 dB SNR, and by at least 1.00 dB throughout"),
        ([-12, -10, -9], 0, True, "but ties at 10 dB SNR, and loses at 20 dB SNR"),
        ([-12, -9, -9, -9, -9], 0, True, "but loses at 4 of the 5 points"),
        ([-9], 0, False, "The nearest, net, trails it by 1.00 dB"),
        ([-10.01], 0, False, "ties with it: the difference is -0.01 dB"),
        ([-10.3], 0.5, False, "ties with it: the difference is -0.30 dB"),
    ],
)
def test_the_sentence(learned, noise, pays, words):
    baseline = sheet(Role.BASELINE, [-10] * len(learned))
    found = judged(ls=baseline, net=sheet(Role.LEARNED, learned, noise=noise))
    assert found.learning_pays is pays
    assert words in found.sentence


def test_validation_data_chooses_the_baseline_at_each_point():
    sheets = {
        "first": sheet(Role.BASELINE, [-10, -14], validated=[-20, -10]),
        "second": sheet(Role.BASELINE, [-15, -15]),
        "net": sheet(Role.LEARNED, [-12, -12]),
    }
    [upset] = verdict.upsets(sheets, NMSE)
    assert "second beats first, which validation data chose, by 5.00 dB" in upset
    found = judged(**sheets)
    assert [each.against for each in found.comparisons] == ["first", "second"]
    assert [each.difference for each in found.comparisons] == pytest.approx([-2, 3])


def test_higher_can_be_better():
    gain = Metric("nmse_db", "gain", kind="decibel")
    assert judged(gain, ls=sheet(Role.BASELINE, [1]), net=sheet(Role.LEARNED, [2])).learning_pays


def test_beating_a_bound_is_a_fault_and_there_is_no_verdict_without_a_baseline():
    found = judged(genie=sheet(Role.BOUND, [-10, -10]), net=sheet(Role.LEARNED, [-11, -9]))
    assert len(found.faults) == 1
    assert "net beats the bound genie by 1.00 dB" in found.faults[0]
    assert found.learning_pays is None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("diverge", "training diverged"), ("nan", "not finite"), ("bug", "KeyError: 'oops'")],
)
def test_a_failed_job_is_listed_while_the_others_finish(cli, study_file, fault, cause):
    method = {"bad": {"use": "net", "fault": fault}}
    study = study_file(methods=["fixed", "bad", "net"], method=method)
    status, printed, _ = cli("run", study, "--out", "out")
    assert status == 1
    assert cause in json.loads(Path("out/verdict.json").read_text())["failed"]["bad"]
    assert "bad failed and is not scored" in printed
    assert "bad failed and is not scored" in Path("out/report.html").read_text()
    assert "Learning pays here: net" in printed
    assert "bad" not in Path("out/results.csv").read_text()


def test_one_failed_seed_unscores_its_method_and_only_it_runs_again(fits):
    study = {"task": "toy", "seeds": 3, "method": {"net": {"fault": "unlucky"}}}
    result = linklearn.run(study, "out")
    assert result.verdict.failed == {"net": "bad luck (with seed 2 of 3)"}
    assert set(result.table["method"]) == {"fixed"}
    assert len(fits()) == 6
    linklearn.run(study, "out")
    assert len(fits()) == 1


@pytest.mark.parametrize("sweep", [{}, {"data.shift": [0, 1]}])
def test_a_study_in_which_everything_fails_still_has_a_report(cli, study_file, sweep):
    study = study_file(methods=["net"], method={"net": {"fault": "diverge"}}, sweep=sweep)
    status, printed, _ = cli("run", study, "--out", "out")
    assert status == 1
    assert "There is no verdict" in printed
    assert cli("report", "out")[1].splitlines() == printed.splitlines()


def test_a_skipped_method_is_listed_and_is_no_failure(cli, study_file):
    study = study_file(method={"floor": {"fault": "skip"}})
    for command in ("plan", "run"):
        status, printed, _ = cli(command, study)
        assert status == 0
        assert "floor is skipped: it does not apply." in printed


def test_too_few_samples_are_pointed_out(cli, study_file):
    study = study_file(data={"samples": 100}, method={"net": {"hidden": [50]}})
    for command in ("plan", "run"):
        assert "train on 250 samples, or shrink it to 20 parameters" in cli(command, study)[1]
