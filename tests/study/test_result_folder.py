import errno
import json
import os
import random
import signal
import time
from pathlib import Path

import pandas as pd
import pytest

import linklearn
from linklearn import InputError
from linklearn.study import records

pytestmark = pytest.mark.usefixtures("no_drawing")

TOY = {"task": "toy"}
posix = pytest.mark.skipif(os.name != "posix", reason="it uses POSIX signals and limits")


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def jobs():
    return set(Path("out/scores/jobs").glob("*"))


def test_a_folder_gives_what_a_run_in_memory_gives():
    in_memory = linklearn.run(TOY | {"seeds": 2})
    assert not list(Path().iterdir())
    stored = linklearn.run(TOY | {"seeds": 2}, "out")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        *("curves.csv", "figures", "models", "report.html", "results.csv", "scores"),
        *("study.toml", "verdict.json"),
    ]
    pd.testing.assert_frame_equal(stored.table, in_memory.table, check_exact=True)
    pd.testing.assert_frame_equal(stored.curves, in_memory.curves, check_exact=True)
    assert stored.models["net"]() == in_memory.models["net"]() == linklearn.load("out/models/net")()
    assert list(stored.sheets["net"].outcomes[0].exhibits["taps"]) == [1j, 2]


@pytest.mark.parametrize(
    ("change", "new"),
    [
        ({}, []),
        ({"seeds": 2}, ["Fixed", "Net"]),
        ({"methods": ["floor", "net", "fixed"]}, ["Floor"]),
        ({"sweep": {"method.net.loss": [0.5, 0.6]}}, ["Net"]),
        ({"snr_db": [0.0, 10.0], "data": {"samples": 1000}}, []),
    ],
)
def test_a_study_that_grows_runs_only_what_is_new(fits, change, new):
    linklearn.run(TOY, "out")
    fits()
    assert linklearn.run(TOY | change, "out").num_reused == 2
    assert [name for name, *_ in fits()] == new
    linklearn.run(TOY | change, "fresh")
    assert Path("out/results.csv").read_bytes() == Path("fresh/results.csv").read_bytes()


def test_a_new_baseline_reruns_a_method_that_is_measured_against_it(fits):
    linklearn.run(TOY | {"rivalry": True}, "out")
    fits()
    linklearn.run(TOY | {"rivalry": True, "method": {"b": {"use": "fixed", "loss": 2}}}, "out")
    assert [name for name, *_ in fits()] == ["Net", "Fixed"]
    assert len(jobs()) == 3


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        ({"method": {"net": {"loss": 0.4}}}, 1),
        ({"methods": ["fixed"]}, 1),
        ({"data": {"shift": 1}}, 0),
        ({"seed": 1}, 0),
    ],
)
def test_another_study_replaces_a_result_only_when_asked(change, reused):
    linklearn.run(TOY, "out")
    before = contents()
    with pytest.raises(InputError, match=r"holds an earlier result.*--overwrite"):
        linklearn.run(TOY | change, "out")
    assert contents() == before
    updated = linklearn.run(TOY | change, "out", update=True)
    assert updated.num_reused == reused
    assert len(jobs()) == updated.num_jobs
    assert {path.name for path in Path("out/models").iterdir()} == set(updated.models)
    pd.testing.assert_frame_equal(updated.table, linklearn.run(TOY | change).table)
    assert linklearn.run(TOY | change, "out", overwrite=True).num_reused == 0


def test_a_data_file_counts_by_its_content():
    data = Path("a.txt")
    data.write_text("1")
    first = linklearn.run(TOY | {"data": {"path": data}}, "out")
    data = data.rename("b.txt")
    study, times = TOY | {"data": {"path": data}}, data.stat()
    assert linklearn.run(study, "out").num_reused == 2
    data.write_text("2")
    os.utime(data, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(InputError, match="data file"):
        linklearn.run(study, "out")
    second = linklearn.run(study, "out", update=True)
    assert list(second.table["value"]) == pytest.approx(list(first.table["value"] + 1))


@pytest.mark.parametrize("flags", [(), ("--overwrite",), ("--update",)])
@pytest.mark.parametrize(
    "mine", ["out", "out/results.csv", "out/scores/a", "out/scores/index.json"]
)
def test_a_users_own_folder_or_file_is_never_touched(cli, study_file, mine, flags):
    Path(mine).parent.mkdir(parents=True, exist_ok=True)
    Path(mine).write_text("[]")
    study = study_file()
    before = contents(".")
    assert cli("run", study, "--out", "out", *flags)[0] == 2
    assert cli("report", "out")[0] == 2
    assert contents(".") == before


def test_what_a_user_adds_to_a_result_stays():
    linklearn.run(TOY, "out")
    added = [Path("out", name) for name in ("a.txt", "figures/mine.png", "models/net/net.onnx")]
    for path in added:
        path.write_text("mine")
    linklearn.run(TOY | {"methods": "fixed"}, "out", overwrite=True)
    assert all(path.read_text() == "mine" for path in added)
    assert not Path("out/models/net/model.json").exists()


def test_an_index_cannot_name_files_outside_its_folder():
    linklearn.run(TOY, "out")
    Path("mine.txt").touch()
    index = {"format_version": 1, "files": ["../mine.txt", str(Path("mine.txt").absolute())]}
    Path("out/scores/index.json").write_text(json.dumps(index))
    linklearn.run(TOY, "out")
    assert Path("mine.txt").exists()


def test_without_out_each_run_gets_a_new_folder(cli, study_file):
    assert "results/study/report.html" in cli("run", study_file())[1]
    assert "results/study-2/report.html" in cli("run", study_file())[1]


def test_bad_input_met_late_keeps_an_earlier_result_and_an_empty_folder():
    bad = TOY | {"method": {"net": {"fault": "input"}}}
    linklearn.run(TOY, "out")
    before = Path("out/results.csv").read_bytes()
    Path("empty").mkdir()
    for out in ("out", "empty"):
        with pytest.raises(InputError, match="cannot be used"):
            linklearn.run(bad, out, overwrite=True)
    assert Path("out/results.csv").read_bytes() == before
    assert linklearn.run(TOY, "out").num_reused == 2
    assert list(Path("empty").iterdir()) == []


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:700] + b"!" + b[701:]]
)
def test_a_damaged_job_is_run_again(damage):
    first = linklearn.run(TOY, "out")
    job = min(jobs())
    job.write_bytes(damage(job.read_bytes()))
    again = linklearn.run(TOY, "out")
    assert again.num_reused == 1
    pd.testing.assert_frame_equal(first.table, again.table)


def test_a_later_format_is_refused(cli, study_file):
    linklearn.run(TOY, "out")
    Path("out/scores/index.json").write_text('{"format_version": 99, "files": []}')
    for command in (("report", "out"), ("run", study_file(), "--out", "out", "--overwrite")):
        assert "format version 99" in cli(*command)[2]


@pytest.mark.parametrize("name", ["job", "model.json", "weights.safetensors", "report.html"])
def test_a_full_disk_keeps_the_earlier_result(monkeypatch, name):
    linklearn.run(TOY, "out")
    before, opener = contents(), Path.open

    def full(path, mode="r", *arguments, **options):
        if path.name == name and "w" in mode:
            opener(path, "w").close()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return opener(path, mode, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", full)
        with pytest.raises(InputError, match="No space left on device; finished jobs are kept"):
            linklearn.run(TOY | {"seeds": 2}, "out")
    assert before.items() <= contents().items()
    assert all(map(records.is_whole, jobs()))
    assert not Path("out/scores/draft").exists()
    assert linklearn.run(TOY | {"seeds": 2}, "out").num_reused >= 2


@posix
def test_a_write_that_the_system_cuts_short_keeps_the_finished_jobs(driver, study_file):
    process = driver(
        "run", study_file(), "--out", "out", env=os.environ | {"TOY_FILE_BYTES": "12000"}
    )
    printed, error = process.communicate()
    assert process.returncode == 2
    assert "error: out: cannot be written: File too large; finished jobs are kept" in error
    assert "imported dask: False" in printed
    assert not Path("out/results.csv").exists()
    assert linklearn.run("study.toml", "out").num_reused == 2


@posix
def test_killing_the_driver_at_random_loses_no_finished_job(driver, study_file, fits, wait_for):
    study, chance, kept = study_file(seeds=400), random.Random(0), set()
    for target in (50, 300, 550, 800):
        process = driver("run", study, "--out", "out")
        wait_for(lambda target=target: len(jobs()) >= target)
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
        process.wait()
        assert kept <= (kept := jobs())
        assert all(map(records.is_whole, kept))
    linklearn.run(study, "out")
    assert len(fits()) <= 800 + 4
    linklearn.run(study, "fresh")
    assert Path("out/results.csv").read_bytes() == Path("fresh/results.csv").read_bytes()


@posix
@pytest.mark.parametrize("slow", ["net", "threaded"])
def test_a_running_study_keeps_others_out_and_stops_on_ctrl_c(
    cli, driver, study_file, fits, wait_for, slow
):
    study = study_file(methods=["fixed", slow], method={slow: {"sleep_s": 3600}})
    process = driver("run", study, "--out", "out")
    wait_for(lambda: any(name != "Fixed" for name, *_ in fits()))
    status, _, error = cli("run", study, "--out", "out", "--overwrite")
    assert status == 2
    assert "another run is using it" in error
    assert "has not finished" in cli("report", "out")[2]

    process.send_signal(signal.SIGINT)
    _, error = process.communicate(timeout=60)
    assert (process.returncode, error) == (
        130,
        "Stopped. Finished jobs are kept: resume with --out out\n",
    )
    assert linklearn.run(TOY, "out").num_reused == 1
