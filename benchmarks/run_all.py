"""Runs each benchmark in a process of its own, and writes the table of docs/benchmarks.md.

Name some, as in `run_all.py rl sparse`, to measure those alone and keep the other rows.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs/benchmarks.md"
SCRIPTS = {path.stem.removeprefix("bench_"): path for path in sorted(FOLDER.glob("bench_*.py"))}


def rows_of(area: str) -> list[str]:
    """Empty caches make each first call compile."""
    rows = []
    with TemporaryDirectory() as cache:
        settings = os.environ | {"XDG_CACHE_HOME": cache, "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, SCRIPTS[area]]
        with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as script:
            for line in script.stdout:
                print(line, end="", flush=True)
                rows += [f"| {area} {line}"] * line.startswith("| ")
    if script.returncode:
        sys.exit(f"{SCRIPTS[area].name} failed")
    return rows


def write(area: str, rows: list[str]) -> None:
    table = re.compile(r"(\| Area \|.*\n\|---.*\n)((?:\|.*\n)*)")

    def updated(match: re.Match) -> str:
        kept = [row for row in match[2].splitlines(True) if not row.startswith(f"| {area} |")]
        return match[1] + "".join(sorted(kept + rows, key=lambda row: row.split("|")[1]))

    PAGE.write_text(table.sub(updated, PAGE.read_text("utf-8"), count=1), "utf-8")


if __name__ == "__main__":
    for area in sys.argv[1:] or SCRIPTS:
        write(area, rows_of(area))
