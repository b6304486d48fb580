"""The final files of a result folder, and reading back those that a report needs."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pydantic

from linklearn.core.errors import InputError
from linklearn.core.figures import Figure
from linklearn.core.scores import Metric
from linklearn.io.tables import inert
from linklearn.study import records
from linklearn.study.folder import ResultFolder, is_result, read_index
from linklearn.study.result import Entrant, Result, Summary
from linklearn.study.sweep import spell
from linklearn.study.verdict import Verdict

_SUMMARY = Path("scores", "summary.json")
_PLAIN = {
    "title": str,
    "metrics": Sequence[Metric],
    "verdict": Verdict,
    "swept": Sequence[str],
    "seeds": int,
    "entrants": Sequence[Entrant],
    "remarks": Sequence[str],
    "notes": Sequence[str],
    "study_text": str,
    "version": str,
}


def write_result(result: Result, jobs: ResultFolder, draft: Path) -> None:
    """Writes everything but the report and its figures."""
    _write_csv(draft / "results.csv", result.table)
    _write_csv(draft / "curves.csv", result.curves)
    (draft / "study.toml").write_text(result.study.to_toml(), encoding="utf-8")
    _write_json(draft / "verdict.json", result.verdict, indent=1)
    summary = {name: getattr(result, name) for name in _PLAIN} | {
        "table": result.table.astype(object).where(result.table.notna(), None).to_dict("list"),
        "figures": [json.loads(figure.model_dump_json()) for figure in result.figures],
    }
    _write_json(draft / _SUMMARY, summary)

    counts: Counter[str] = Counter()
    for variant in result.scored:
        folder = draft / "models" / variant.name
        if variant.setting:
            counts[variant.name] += 1
            words = (f"{key.rpartition('.')[2]}={spell(v)}" for key, v in variant.setting.items())
            slug = re.sub(r"[^A-Za-z0-9_=.+-]+", "_", re.sub(r"[][{} ]", "", "_".join(words)))
            folder /= f"{counts[variant.name]}_{slug[:80]}".rstrip(".")
        records.unpack_model(jobs.record(variant.job(0)), folder)


def read_summary(folder: Path) -> Summary:
    if not is_result(folder):
        raise InputError(f"{folder}: not a result folder; give the --out of an earlier run")
    if read_index(folder) is None:
        raise InputError(f"{folder}: its run has not finished; resume it with --out {folder}")
    try:
        stored = json.loads((folder / _SUMMARY).read_bytes())
        plain: dict[str, Any] = {
            name: pydantic.TypeAdapter(kind).validate_python(stored[name])
            for name, kind in _PLAIN.items()
        }
        figures = [Figure.model_validate(figure) for figure in stored["figures"]]
        return Summary(table=pd.DataFrame(stored["table"]), figures=figures, **plain)
    except (OSError, ValueError, KeyError, TypeError) as error:
        why = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise InputError(
            f"{folder / _SUMMARY}: is damaged ({why}); run the study into the folder again"
        ) from None


def _write_csv(path: Path, table: pd.DataFrame) -> None:
    texts = {name: table[name].map(inert) for name in table.select_dtypes(exclude="number")}
    table.assign(**texts).to_csv(path, index=False, lineterminator="\n")


def _write_json(path: Path, content: Any, indent: int | None = None) -> None:
    def plain(value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else asdict(value)

    text = json.dumps(content, indent=indent, ensure_ascii=False, default=plain)
    path.write_text(text, encoding="utf-8")
