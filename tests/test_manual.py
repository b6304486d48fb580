"""Runs the examples of the README and the manual. The guide has a test of its own."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

import linklearn
from linklearn.cli.app import app
from linklearn.study.file import read_study
from linklearn.study.packaged import packaged_path, packaged_studies

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Some examples load what a command on their page has trained. A short training stands in for it.
BRIEF = {"steps": 2}
TRAINED = {
    "results/allocation": {
        "task": "allocation",
        "methods": ["graph-net"],
        "method": {"graph-net": BRIEF},
        "problem": {"model": "rayleigh", "links": 4},
    },
    "results/sparse": {
        "task": "sparse",
        "layers": 1,
        "methods": ["learned-vamp"],
        "method": {"learned-vamp": BRIEF},
        "samples": {"test": 16},
    },
    "results/federated": {
        "task": "federated",
        "estimator": "mlp",
        "rounds": 1,
        "methods": ["fedavg"],
        "clients": {"count": 2, "samples": 8},
        "channel": {"model": "spatial", "antennas": 32},
    },
}
NEEDS_MORE = ("SLURMCluster", "local_cluster")


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for language, text in fenced if language in languages]


def pages_with(*languages, but=()):
    found = [page for page in PAGES if blocks(page, *languages) and page.stem not in but]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.stem)


@pages_with("python", but=("guide", "own-models"))
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page, "python"):
        for folder, study in TRAINED.items():
            if f'"{folder}/' in code:
                linklearn.run(study, folder)
        if not any(word in code for word in NEEDS_MORE):
            exec(code, names)
    assert names


@pages_with("toml")
def test_study_examples_are_valid(page):
    for tables in map(tomllib.loads, blocks(page, "toml")):
        if "task" in tables and not re.search(r"'(path|files)':|\w:[A-Z]", str(tables)):
            assert read_study(tables).methods


@pages_with("sh", "console")
def test_commands_and_their_options_exist(page):
    commands = typer.main.get_command(app).commands
    for line in "".join(blocks(page, "sh", "console")).replace("\\\n", " ").splitlines():
        if re.match(r"(\$ )?linklearn \w", line):
            _, name, *words = shlex.split(line.removeprefix("$ "), comments=True)
            known = {option for parameter in commands[name].params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("name", sorted(set(packaged_studies()) - {"measured"}))
def test_packaged_studies_can_be_planned(name, cli):
    status, output, _ = cli("plan", packaged_path(name))
    assert status == 0
    assert "method" in output
