"""What version 1 of the formats wrote must open for good. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import linklearn

STORED = Path(__file__).parent / "version-1"
MODELS = sorted(path.parent for path in STORED.glob("**/model.json"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)
def test_a_stored_model_gives_the_outputs_that_it_gave(folder):
    with np.load(STORED / "calls" / f"{folder.name}.npz") as call:
        arguments = [call[name] for name in sorted(call) if name != "output"]
        np.testing.assert_allclose(linklearn.load(folder)(*arguments), call["output"], atol=2e-3)


def test_a_stored_result_gives_its_report_again(tmp_path, cli):
    folder = shutil.copytree(STORED / "result", tmp_path / "result")
    assert cli("report", folder)[0] == 0
    verdict = json.loads((folder / "verdict.json").read_bytes())
    assert verdict["sentence"] in (folder / "report.html").read_text("utf-8")
