"""Results, plans and progress in the terminal."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from linklearn.core import progress
from linklearn.report import tables
from linklearn.study.file import Study
from linklearn.study.plan import StudyPlan
from linklearn.study.result import Summary

_ROWS_SHOWN = 60


def progress_bars() -> AbstractContextManager[None]:
    """Shows bars for the work inside the block, unless the output is piped."""
    console = Console()
    piped = not console.file.isatty()
    return progress.shown_on(Progress(console=console, transient=True, disable=piped))


def print_result(result: Summary) -> None:
    for table in [*tables.score_tables(result), tables.cost_table(result)]:
        _print_table(table)
    _print_paragraphs([*tables.problems(result), *_first(result.remarks)], "yellow")
    _print_paragraphs([result.verdict.sentence], "bold")


def print_plan(study: Study, plan: StudyPlan) -> None:
    _print_table(tables.plan_table(study, plan))
    _print_paragraphs([*tables.skip_notices(plan.skipped), *_first(plan.advice)], "yellow")
    if study.sweep or study.seeds > 1:
        _print_paragraphs([f"The study has {len(plan.jobs):,} jobs."], "bold")


def _first(remarks: Sequence[str]) -> list[str]:
    shown, hidden = remarks[: tables.REMARKS_SHOWN], remarks[tables.REMARKS_SHOWN :]
    rest = [f"A report lists these and {len(hidden):,} more."] if hidden else []
    return [*shown, *rest]


def _console() -> Console:
    # Names come from users, so nothing is read as markup.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.file.isatty():
        console.width = 10_000
    return console


def _print_table(table: tables.TextTable) -> None:
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column, heading in enumerate(table.headings):
        is_label = column < table.num_labels
        shown.add_column(heading, justify="left" if is_label else "right", overflow="fold")
    for row in table.rows[:_ROWS_SHOWN]:
        shown.add_row(*row)
    console = _console()
    console.print(table.title, style="bold")
    console.print(shown)
    if (hidden := len(table.rows) - _ROWS_SHOWN) > 0:
        console.print(f" and {hidden:,} more rows")
    console.print()


def _print_paragraphs(paragraphs: Iterable[str], style: str) -> None:
    for paragraph in paragraphs:
        _console().print(paragraph, style=style, end="\n\n")
