import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w

from linklearn.study.tasks import TASKS

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _toy(monkeypatch, tmp_path):
    """Adds the toy tasks, and works in an empty folder."""
    monkeypatch.syspath_prepend(HERE)
    from toy_task import ENTRIES

    for name, entry in ENTRIES.items():
        monkeypatch.setitem(TASKS, name, entry)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing takes most of a toy study's time."""
    monkeypatch.setattr(
        "linklearn.report.page._drawn", lambda summary, _: [""] * len(summary.figures)
    )


@pytest.fixture
def fits(monkeypatch, tmp_path_factory):
    """Returns the (method class, seed, process) of each fit that began since it was last asked."""
    log = tmp_path_factory.mktemp("log") / "fits"
    log.touch()
    monkeypatch.setenv("TOY_LOG", str(log))
    with log.open() as file:
        yield lambda: [tuple(line.split()) for line in file.readlines()]


@pytest.fixture
def study_file():
    def write(**tables):
        Path("study.toml").write_text(tomli_w.dumps({"task": "toy"} | tables), encoding="utf-8")
        return "study.toml"

    return write


@pytest.fixture
def driver():
    """Starts the command as a process in a group of its own, which ends with the test."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, HERE / "toy_task.py", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return value

    return wait
