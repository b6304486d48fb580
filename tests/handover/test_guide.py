"""Runs the commands and the code of docs/guide.md."""

import re
import shlex
from pathlib import Path

import numpy as np

PAGE = Path(__file__).parents[2] / "docs/guide.md"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def test_three_commands_lead_to_a_report_and_an_onnx_file(shared, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("test_csi_data_4.mat").symlink_to(shared / "data/ubilocate/test_csi_data_4.mat")
    inspect, estimate, export = (shlex.split(line)[1:] for line in blocks("sh"))
    quicker = "--methods", "lmmse,gmm"  # the other methods would train for a minute
    inspected, estimated, exported = cli(*inspect), cli(*estimate, *quicker), cli(*export)
    assert (inspected[0], estimated[0], exported[0]) == (0, 0, 0)
    assert inspected[1].endswith(blocks("text")[0])
    assert "gmm beats lmmse" in Path("capture/report.html").read_text(encoding="utf-8")

    exec(blocks("python")[0], names := {})
    misses = names["estimates"] - names["channels"]
    assert np.sum(np.abs(misses) ** 2) < 0.01 * np.sum(np.abs(names["channels"]) ** 2)
