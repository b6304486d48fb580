"""The commands that solve an MDP, learn from a log and explain one update."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linklearn.core.errors import InputError, blamed_on
from linklearn.io.atomic import require_free, staged

if TYPE_CHECKING:
    from linklearn.core.figures import Figure
    from linklearn.rl.solvers import Solution

Discount = Annotated[
    float, typer.Option("--discount", "--gamma", help="γ: what a reward one step later is worth.")
]
QFile = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="Write the columns state, action, q.")
]
PolicyFile = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="Write the columns state, action, value.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace those files.")]

_RULES = "q-learning, double-q, sarsa or expected-sarsa"


def solve(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="MDP.csv",
            help="Columns state, action, next_state, probability, reward and optionally terminal.",
        ),
    ],
    discount: Discount = 0.99,
    average: Annotated[
        bool, typer.Option("--average", help="Maximise the long-run mean reward instead.")
    ] = False,
    method: Annotated[
        str, typer.Option(help="Or value-iteration, or policy-iteration.")
    ] = "modified-policy-iteration",
    tolerance: Annotated[float, typer.Option(help="The largest error of any value.")] = 1e-9,
    out: QFile = None,
    policy: PolicyFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the exact action values and the best policy of an MDP."""
    from linklearn.rl import solvers, wording
    from linklearn.rl.files import TransitionFile

    _check_outputs(file, [out, policy], overwrite)
    rows = TransitionFile.of_mdp(file)
    mdp = rows.mdp()
    with blamed_on(file):
        if average:
            solution = solvers.solve_average(mdp, method=method, tolerance=tolerance)
        else:
            solution = solvers.solve(mdp, discount, method=method, tolerance=tolerance)
    title = "Relative values by the mean reward" if average else f"Q* with discount {discount}"
    _hand_over(solution, title, wording.end_lines(rows.ends), out, policy)


def learn(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="LOG.csv",
            help="Columns state, action, reward, next_state and optionally terminal.",
        ),
    ],
    discount: Discount = 0.99,
    rule: Annotated[str | None, typer.Option(help=f"Replay the log with {_RULES}.")] = None,
    step_size: Annotated[
        float | None, typer.Option("--step-size", "--alpha", help="Replay with this constant α.")
    ] = None,
    passes: Annotated[int | None, typer.Option(help="Replay the log this many times.")] = None,
    epsilon: Annotated[float, typer.Option(help="Of Expected SARSA's policy.")] = 0.1,
    out: QFile = None,
    policy: PolicyFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Learn action values from logged transitions.

    By default these are the values on which Q-learning settles if it replays the log without end.
    """
    from linklearn.rl import wording
    from linklearn.rl.files import TransitionFile
    from linklearn.rl.limits import require_share

    _check_outputs(file, [out, policy], overwrite)
    require_share("epsilon", epsilon)
    rows = TransitionFile.of_log(file)
    log = rows.log()
    with blamed_on(file):
        if (rule, step_size, passes) == (None, None, None):
            solution = log.learn(discount)
        else:
            tuning = {"epsilon": epsilon} | ({} if step_size is None else {"step_size": step_size})
            solution = log.replay(rule or "q-learning", discount, passes=passes, seed=0, **tuning)
    notes = [*wording.coverage_lines(log), *wording.end_lines(rows.ends)]
    _hand_over(solution, f"Q from the log with discount {discount}", notes, out, policy)


def explain(
    q: Annotated[float, typer.Option(help="The value before the update.")] = 2.0,
    reward: float = -1.0,
    next_values: Annotated[
        str, typer.Option("--next", metavar="V,V,...", help="The next state's action values.")
    ] = "6,3",
    terminal: Annotated[bool, typer.Option("--terminal", help="The episode ends here.")] = False,
    discount: Discount = 0.9,
    step_size: Annotated[float, typer.Option("--step-size", "--alpha", help="α.")] = 0.1,
    rule: Annotated[str, typer.Option(help=f"One of {_RULES}.")] = "q-learning",
    next_action: Annotated[
        int | None, typer.Option(help="The action that SARSA takes next, counted from 0.")
    ] = None,
    other: Annotated[
        str, typer.Option(metavar="V,V,...", help="The next values in Double Q's other table.")
    ] = "",
    epsilon: Annotated[float, typer.Option(help="Of Expected SARSA's policy.")] = 0.1,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw it, as PNG, PDF or SVG.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Show one temporal-difference update, step by step."""
    from linklearn.rl import walkthrough, wording

    update = walkthrough.explain(
        q,
        reward,
        [] if terminal else _numbers("--next", next_values),
        discount=discount,
        step_size=step_size,
        rule=rule,
        next_action=next_action,
        other_values=[] if terminal else _numbers("--other", other),
        epsilon=epsilon,
    )
    if out:
        from linklearn.rl.diagrams import update_figure

        _save_figure(update_figure(update), out, overwrite)
    print(*wording.update_lines(update), *([f"\nWrote {out}"] if out else []), sep="\n")


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace("−", "-").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option}: must be numbers with commas between, got {text!r}") from None


def _check_outputs(source: Path, outputs: list[Path | None], overwrite: bool) -> None:
    taken = {source.resolve()}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path}: the input and each output must be different files")
        taken.add(path.resolve())
        if not overwrite:
            require_free(path)


def _hand_over(
    solution: "Solution", title: str, notes: list[str], out: Path | None, policy: Path | None
) -> None:
    from linklearn.rl import files, wording

    for path, write in [(out, files.write_q), (policy, files.write_policy)]:
        if path:
            write(solution, path, overwrite=True)
            notes = [*notes, f"Wrote {path}"]
    print(title, *wording.solution_lines(solution), *([""] if notes else []), *notes, sep="\n")


def _save_figure(figure: "Figure", path: Path, overwrite: bool) -> None:
    import matplotlib

    from linklearn.report.drawing import STYLE, draw

    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: must end in .png, .pdf or .svg, got {path.suffix!r}")
    with matplotlib.rc_context(STYLE), staged(path, replace=overwrite) as draft:
        draw(figure, {}).savefig(draft)


COMMANDS = (solve, learn, explain)
