import tomllib
from pathlib import Path

import pytest

from linklearn.study.file import read_study
from linklearn.study.packaged import packaged_path, packaged_studies
from linklearn.study.plan import plan_study

TOY = 'task = "toy"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "task: this key is required"),
        ('Task = "toy"', "Task: unknown key; did you mean 'task'?"),
        ('task = "tov"', "did you mean 'toy'?"),
        ("task = toy", "not a TOML file in UTF-8: Invalid value (at line 1"),
        (TOY + "sedes = 3", "sedes: unknown key; did you mean 'seeds'?"),
        (TOY + "seeds = 0", "seeds: must be greater than or equal to 1, got 0"),
        (TOY + "[data]\nshfit = 1", "data.shfit: unknown key; did you mean 'shift'?"),
        (TOY + "[data]\nshift = nan", "data.shift: must be a finite number"),
        (TOY + "[data]\npath = 'gone.txt'", "gone.txt: cannot be read"),
        (TOY + "methods = ['nett']", "unknown method 'nett'; did you mean 'net'?"),
        (TOY + "methods = ['net', 'NET']", "none twice"),
        (TOY + "methods = []", "at least one"),
        (TOY + "[method.net]\nhiden = 1", "method.net.hiden: unknown key"),
        (TOY + "[method.net]\n[method.Net]", "must differ in more than case"),
        (TOY + "[method.big]\nuse = 'nte'", "method.big: unknown method 'nte'"),
        (TOY + "[method.'../up']\nuse = 'net'", "also its folder's"),
        (TOY + "sweep = 3", "sweep: must be a valid dictionary, got 3"),
        (TOY + "[sweep]\n'data.shift' = 1", "sweep.data.shift: must be a list of values, got 1"),
        (TOY + "[sweep]\n'data.shift' = []", "must be a list of values, got []"),
        (TOY + "[sweep]\n'data.shift' = [1, 1.0]", "no value twice"),
        (TOY + "[sweep]\n'data.shfit' = [1]", "did you mean 'shift'?"),
        (TOY + "[sweep]\n'dta.shift' = [1]", "did you mean 'data'?"),
        (TOY + "[sweep]\n'data.shift' = [1, 'x']", "sweep at data.shift = x: data.shift: must"),
        (TOY + "[sweep]\nseed = [1, 2]", "set seeds = N"),
        (TOY + "[sweep]\nsnr_db = [[0, 5], [5, 10]]", "must list single SNRs"),
        (TOY + "snr_db = 1\n[sweep]\n'snr_db.x' = [1]", "snr_db: must be a table"),
        (TOY + "methods = 'fixed'\n[sweep]\n'method.net.loss' = [1]", "must list 'net' to sweep"),
        (TOY + f"[sweep]\na = {list(range(200))}\nb = {list(range(200))}", "got 40,000"),
        (TOY + f"seeds = 100000\n[sweep]\n'data.shift' = {list(range(9))}", "got 1,800,000"),
        (TOY + "[method.net]\nfault = 'input'", "loss: cannot be used"),
    ],
    ids=lambda text: text.removeprefix(TOY)[:30],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, text, words):
    Path("bad.toml").write_text(text)
    status, printed, error = cli("run", "bad.toml", "--out", "new/out")
    assert (status, printed) == (2, "")
    assert error.startswith("error: bad.toml: ")
    assert error.count("\n") == 1
    assert words in error
    assert [path.name for path in Path().iterdir()] == ["bad.toml"]


@pytest.mark.parametrize(
    "flags", [("--workers", 1, "--scheduler", "x"), ("--update", "--overwrite")]
)
def test_flags_that_exclude_each_other(cli, study_file, flags):
    status, _, error = cli("run", study_file(), *flags)
    assert status == 2
    assert "not both" in error


def test_a_file_as_windows_saves_it():
    Path("a.toml").write_bytes(b'\xef\xbb\xbftask = "TOY"\r\nseeds = "3"\r\nmethods = "Net"\r\n')
    study = read_study("a.toml")
    assert (study.task_name, study.seeds, list(study.methods)) == ("toy", 3, ["Net"])


def test_use_makes_a_second_copy_of_a_method():
    study = read_study({"task": "toy", "method": {"wide": {"use": "net", "hidden": 64}}})
    assert list(study.methods) == ["fixed", "net", "wide"]
    assert (study.methods["net"].hidden, study.methods["wide"].hidden) == ((4,), (64,))


def test_the_resolved_study_is_the_same_study_from_any_folder():
    Path("home").mkdir()
    for number in "12":
        Path("home", number).write_text(number)
    Path("home/a.toml").write_text(
        TOY + "[sweep]\ndata.path = ['1', '2']\nmethod.net.hidden = [[8], 9]"
    )
    study = read_study("home/a.toml")
    Path("again.toml").write_text(study.to_toml())
    assert tomllib.loads(study.to_toml())["data"]["samples"] == 1000
    assert plan_study(read_study("again.toml")).jobs == plan_study(study).jobs


@pytest.mark.parametrize("name", packaged_studies())
def test_a_packaged_study_keeps_its_jobs_when_resolved(name):
    text = packaged_path(name).read_text(encoding="utf-8")
    assert text.startswith("# ")
    if "\npath = " not in text:  # otherwise it is a template for the user's own data
        study = read_study(packaged_path(name))
        assert plan_study(read_study(tomllib.loads(study.to_toml()))).jobs == plan_study(study).jobs


def test_new_lists_and_writes_but_does_not_overwrite(cli):
    assert "training-size" in cli("new")[1]
    assert cli("new", "demo")[0] == 0
    Path("demo.toml").write_text("mine")
    assert cli("new", "demo")[0] == 2
    assert Path("demo.toml").read_text() == "mine"
    assert "did you mean 'demo'?" in cli("new", "dmeo")[2]
