from pathlib import Path

import pytest

import linklearn
from linklearn.study.tasks import TASKS


@pytest.fixture(scope="module")
def hostile():
    """Text that would be markup, mathematics or a formula if it were not kept as text."""
    return r"=1+<script>alert(1)</script> & [red]$\x$"


@pytest.fixture(scope="module")
def swept(tmp_path_factory, hostile):
    """The result of a small sweep, and its folder. Its data file is gone."""
    home = tmp_path_factory.mktemp("private")
    (data := home / "data.txt").write_text("1")
    study = {
        "task": "toy",
        "snr_db": [0, 10],
        "methods": ["fixed", "net", "floor"],
        "data": {"path": data},
        "sweep": {"data.name": ["plain", hostile]},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "study")
        patch.setitem(TASKS, "toy", "toy_task:ToyTask")
        result = linklearn.run(study, home / "out")
    data.unlink()
    return result, home / "out"
