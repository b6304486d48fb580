"""`run` and `load`: they join a study to its report, and a saved model to its task."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from linklearn.learning.files import ModelFile
from linklearn.report.page import write_report
from linklearn.study.file import Study, read_study
from linklearn.study.folder import result_folder, write_result
from linklearn.study.result import Result
from linklearn.study.runner import run_study
from linklearn.study.tasks import task_class


def run(
    study: str | PathLike[str] | Mapping[str, Any] | Study,
    out: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
) -> Result:
    """Fits every method of a study, scores all on the same unseen data, and gives the verdict.

    Args:
        study: A study file, or its tables as a dictionary. Paths in a dictionary are relative to
            the working directory.
        out: The result folder to make. Without it nothing is written.
        overwrite: Whether an earlier result at `out` may be replaced.

    Raises:
        InputError: On bad input, before any training and with nothing written.
    """
    study = study if isinstance(study, Study) else read_study(study)
    if out is None:
        return run_study(study)
    with result_folder(Path(out), overwrite=overwrite) as folder:
        result = run_study(study)
        write_result(result, folder)
        write_report(result, folder)
    return result


def load(folder: str | PathLike[str]) -> Any:
    """Opens a saved model, such as `"results/uwb/models/lmmse"`. No code is read from it."""
    file = ModelFile.read(Path(folder))
    task_class(file.task)  # importing the task makes its model classes known
    return file.build()
